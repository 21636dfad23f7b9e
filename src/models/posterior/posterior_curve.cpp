#include "models/posterior/posterior_curve.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/bounds/best_curves.hpp"
#include "models/bounds/opper_curve.hpp"
#include "models/posterior/true_model.hpp"

namespace learnsweep {
namespace {

/// What the point lacks, but for the true model; empty if nothing.
std::string unmet_assumption(const Setting& setting, double prior_variance, bool forgets) {
  const InputLaw& inputs = *setting.inputs;
  if (inputs.reuse() != nullptr) return "fresh examples";
  if (inputs.features() != nullptr) return "inputs that are not features of a latent vector";
  if (setting.clusters || (!inputs.closes_flow() && inputs.family() != InputLaw::Family::normal))
    return "Gaussian fields";
  if (!inputs.closes_flow() && !has_groups(inputs, setting.size))
    return fmt::format("shells, where a spectrum has over {} components", kMostGroupedComponents);
  if (setting.teacher_drift > 0 || forgets) return "a fixed teacher, and no forgetting";
  if (prior_variance != 1 || setting.start.limit.squared_length() != 0)
    return "the true prior, q0: 0 and prior_variance: 1";
  return "";
}

/// Why the prior does not describe the teacher; empty if it does.
std::string doubt_of_spectrum(const Grouping& grouping, double size) {
  const auto [least, most] = std::ranges::minmax(grouping.groups, {}, &ComponentGroup::variance);
  // All teachers are alike then.
  if (least.variance == most.variance) return "";
  if (!grouping.has_even_teacher)
    return "where both the inputs and the teacher have a spectrum, the prior is not the true one";
  // Learning only evens the components' parts out.
  double concentration = 0;
  for (const ComponentGroup& group : grouping.groups)
    concentration += group.size * std::pow(group.variance / size, 2);
  if (!has_few_carriers(concentration, size)) return "";
  return fmt::format("few components carry the fields, here about {:.2g}, so runs scatter at any N",
                     1 / concentration);
}

/// Classes tell of the teacher's length only through examples whose field is within their own
/// width of the boundary. So that one direction keeps a variance that the limit leaves out of c. On
/// line, each factor of e in v leaves its trace in the precision there.
double variance_of_length(const Likelihood& truth, double precision, double v, bool is_online) {
  if (!truth.classifies()) return 0;
  const double width = std::min(v + truth.width() * truth.width(), 1.0);
  return 1 / (1 + precision * width - (is_online ? 2 * std::log(v) : 0));
}

}  // namespace

PosteriorCurve::PosteriorCurve(Kind kind, const Network& target, double prior_variance,
                               bool forgets)
    : kind_(kind), target_(target) {
  const Setting& setting = target.setting();
  if (setting.is_data) {
    why_no_flow_ = kDataHaveNoLaw;
    return;
  }
  if (kind == Kind::unknown) {
    why_no_flow_ =
        "a few order parameters do not describe this learner. It has at most the best curves and "
        "the asymptotes for large t";
    return;
  }
  std::string unmet = unmet_assumption(setting, prior_variance, forgets);
  if (unmet.empty() && kind == Kind::offline && (!setting.truth || setting.has_bent_labels))
    unmet = "a task that has the best off-line curve";
  // Without noise, a tiny input counts as much as any other, and each time anew.
  if (unmet.empty() && kind == Kind::online && setting.inputs->has_tiny_inputs() &&
      setting.model->width() == 0)
    unmet = "a model that has noise, where some inputs are tiny";
  if (unmet.empty()) law_ = true_model(setting);
  if (unmet.empty() && !law_) unmet = "the teacher's own likelihood as its model";
  why_no_flow_ = "it keeps a matrix, and its learning curve " +
                 (law_ ? "obeys no differential equation" : "is known only with " + unmet);
}

CurveTheory::Curve PosteriorCurve::at(std::span<const double> alphas,
                                      const Interruption& interruption) const {
  const Setting& setting = target_.setting();
  const Grouping grouping = group_components(*setting.inputs, setting.size);
  const std::string doubt = doubt_of_spectrum(grouping, static_cast<double>(setting.size));
  std::vector<double> times;
  for (const double alpha : alphas) {
    if (alpha == 0 || doubt.empty()) times.push_back(setting.inputs->activity() * alpha);
  }
  const auto variance_at = [&](double precision) {
    return CalibratedBelief(grouping.groups, precision).v;
  };
  const OpperCurve solution =
      kind_ == Kind::online
          ? opper_curve(law_.value(), grouping.groups, times, interruption)
          : OpperCurve{offline_precisions(setting, variance_at, times, interruption)};

  CurveTheory::Curve curve{.why_ended = doubt.empty() ? solution.why_ended : doubt};
  for (const double precision : solution.precisions) {
    const CalibratedBelief belief(grouping.groups, precision);
    const auto report = [&target = target_, belief,
                         alpha = alphas[curve.places.size()]](const Recorder& recorder) {
      RuleState state{.overlaps = Overlaps::zero(1, 1), .alpha = alpha};
      state.overlaps.along(0, 0) = belief.q;
      state.overlaps.across(0, 0) = std::sqrt(belief.q * belief.v);
      target.report(state, recorder);
      recorder.set("c", belief.c);
    };
    const double lingering =
        variance_of_length(*law_.value().likelihood, precision, belief.v, kind_ == Kind::online);
    curve.places.push_back({belief.v, lingering / belief.c, report});
  }
  return curve;
}

double PosteriorCurve::seconds() const {
  if (!law_) return 0;
  // A typical curve has so many costly steps.
  return kind_ == Kind::online ? 2e-3 + 150 * Curvatures::seconds(*law_)
                               : target_.prediction_seconds();
}

}  // namespace learnsweep
