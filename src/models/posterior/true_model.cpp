#include "models/posterior/true_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "learnsweep/numerics/special.hpp"

namespace learnsweep {
namespace {

using LogDensity = std::function<double(double label, double field)>;

/// Evenly over a normal field's range, and ever closer around one `place`.
std::vector<double> trial_fields(double place) {
  std::vector<double> fields;
  for (int n = -128; n < 128; ++n) fields.push_back((n + 0.37) / 16);
  for (int n = 0; n < 80; ++n) {
    const double distance = 0.9 * std::exp2(-0.5 * n);
    fields.insert(fields.end(), {place - distance, place + distance});
  }
  return fields;
}

/// By how much the model's logarithm exceeds the truth's for this label, if that is the same at all
/// fields.
std::optional<double> constant_excess(const Likelihood& model, const LogDensity& truth,
                                      double label, double place) {
  const std::vector<double> fields = trial_fields(place);
  const double likeliest =
      std::ranges::max(fields, {}, [&](double field) { return truth(label, field); });
  const double peak = truth(label, likeliest);
  const double excess = model.log_density(label, likeliest) - peak;
  const auto agrees = [&](double field) {
    return std::abs(std::exp(model.log_density(label, field) - excess - peak) -
                    std::exp(truth(label, field) - peak)) < 1e-7;
  };
  return std::ranges::all_of(fields, agrees) ? std::optional(excess) : std::nullopt;
}

/// The same for both classes, or for some typical real labels.
std::optional<std::vector<double>> constant_excesses(const Likelihood& model,
                                                     const LogDensity& truth, const LabelLaw& law) {
  std::vector<std::pair<double, double>> trials{{-1, 0}, {1, 0}};
  if (!model.classifies()) {
    trials.clear();
    for (const double field : {-2.6, -0.7, 0.1, 1.3, 3.4}) {
      for (const double z : {-1.7, 0.4})
        trials.emplace_back((law.centre ? law.centre(field) : field) + z * law.noise, field);
    }
  }
  std::vector<double> excesses;
  for (const auto& [label, place] : trials) {
    const std::optional<double> excess = constant_excess(model, truth, label, place);
    if (!excess) return std::nullopt;
    excesses.push_back(*excess);
  }
  return excesses;
}

std::optional<LabelLaw> model_of_typed_teacher(const Setting& setting) {
  const Teacher& teacher = *setting.teacher;
  const Likelihood& model = *setting.model;
  const bool classifies = setting.kind == Setting::Kind::classification;
  if (teacher.count() != 1 || teacher.basis() || teacher.changes() ||
      model.classifies() != classifies || (!classifies && setting.noise == 0))
    return std::nullopt;
  const auto centre = [&teacher](double field) {
    double label = 0;
    teacher.add_label({&field, 1}, 0, label);
    return label;
  };
  const LogDensity truth = [=, noise = setting.noise](double label, double field) {
    if (classifies) return centre(field) == label ? 0 : -HUGE_VAL;
    return -std::pow((label - centre(field)) / noise, 2) / 2 - std::log(noise) - kLogSqrtTwoPi;
  };
  LabelLaw law{setting.model, setting.noise, centre};
  const std::optional<std::vector<double>> excesses = constant_excesses(model, truth, law);
  if (!excesses) return std::nullopt;
  law.excess = [&model, truth, classifies, of_classes = *excesses](double label, double field) {
    return classifies ? of_classes[label > 0 ? 1 : 0]
                      : model.log_density(label, field) - truth(label, field);
  };
  return law;
}

}  // namespace

std::optional<LabelLaw> true_model(const Setting& setting) {
  if (setting.has_network_teacher) return model_of_typed_teacher(setting);
  const Likelihood& truth = *setting.truth;
  const LabelLaw law{setting.truth, truth.width()};
  if (setting.realizable) return law;
  if (!truth.classifies() && truth.width() == 0) return std::nullopt;
  const auto log_density = [&](double y, double h) { return truth.log_density(y, h); };
  return constant_excesses(*setting.model, log_density, law) ? std::optional(law) : std::nullopt;
}

}  // namespace learnsweep
