#include "models/posterior/likelihood_process.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "models/likelihoods/formula_likelihood.hpp"

namespace learnsweep {
namespace {

std::shared_ptr<const Target> read_target(Keys& keys, const LikelihoodProcess::Traits& traits) {
  Setting setting = Setting::read(keys, 0);
  if (traits.has_prior) keys.number("prior_variance");  // a typed model may name it
  setting.read_model(keys, traits.smoothness);
  const auto* typed = dynamic_cast<const FormulaLikelihood*>(setting.model.get());
  if (typed != nullptr && typed->has_corner() && traits.smoothness != Setting::Smoothness::any) {
    throw Refusal("log_likelihood",
                  keys.choice("learner") + " needs two derivatives, and this has a corner",
                  "Round it off, as softplus does for relu, or use sgd, bayes or batch-bayes.");
  }
  setting.student.covariance = traits.shape;
  return make_target(std::move(setting));
}

bool needs_whole_covariance(std::string_view quantity) {
  return quantity == "C" || quantity == "kl_predictive";
}

}  // namespace

LikelihoodProcess::LikelihoodProcess(Keys& keys, const Traits& traits)
    : TargetProcess(read_target(keys, traits)),
      traits_(traits),
      prior_precision_(
          traits.has_prior ? static_cast<double>(size()) / keys.number("prior_variance") : 0) {
  if (traits.can_forget)
    forgetting_ = {setting().read_model_drift(keys), keys.number("prior_variance"), size()};
}

bool LikelihoodProcess::provides(std::string_view quantity) const {
  for (const std::string_view name :
       {"theory_q", "theory_r", "theory_c", "theory_eg", "theory_eg_sign"}) {
    if (quantity == name) return provides(name.substr(name.find('_') + 1)) && has_curve();
  }
  return target().provides(quantity == "c" ? "C" : quantity);
}

const PosteriorCurve& LikelihoodProcess::limit() const {
  return limit_.get([&] {
    return PosteriorCurve(traits_.curve, static_cast<const Network&>(target()),
                          static_cast<double>(size()) / prior_precision_,
                          static_cast<bool>(forgetting_));
  });
}

void LikelihoodProcess::report(const Observation& observation, const Vector& weights,
                               std::span<const double> diagonal) const {
  target().report_weights(observation, weights);
  if (!diagonal.empty())
    observation.recorder.set("c", std::accumulate(diagonal.begin(), diagonal.end(), 0.0));
  target().observe(observation, {&weights, 1}, diagonal);
}

void LikelihoodProcess::report(const Observation& observation, const Vector& weights,
                               const Matrix& covariance) const {
  const Recorder& recorder = observation.recorder;
  target().report_weights(observation, weights);
  recorder.set("c", covariance.trace());
  const bool whole = recorder.wants("C") || recorder.wants("kl_predictive");
  target().observe(observation, {&weights, 1},
                   whole ? covariance.unpacked() : std::vector<double>{});
}

Cost LikelihoodProcess::cost(Engine engine, std::int64_t steps,
                             std::span<const Quantity> quantities) const {
  Cost cost = TargetProcess::cost(engine, steps, quantities);
  cost.step_seconds += evidence_seconds(model(), traits_.shape != CovarianceShape::none);
  if (traits_.shape != CovarianceShape::full) return cost;
  // Only one triangle of the matrix is saved. A recording copies it, and may unpack it too.
  const auto n = static_cast<double>(size());
  const bool unpacks = std::ranges::any_of(quantities, needs_whole_covariance, &Quantity::name);
  cost.memory_bytes += Matrix::bytes(n, n / 2);
  cost.measuring_bytes = (unpacks ? 2 : 1) * Matrix::bytes(n, n);
  cost.observation_seconds += 1e-9 * n * n;
  return cost;
}

}  // namespace learnsweep
