#include "models/likelihoods/tail_caveat.hpp"

#include <cmath>

namespace learnsweep {

std::string tail_caveat(const FieldSetting& setting) {
  constexpr double kNegligibleShare = 1e-5;
  if (setting.is_data || setting.kind != FieldSetting::Kind::regression ||
      setting.truth->width() == 0)
    return "";
  const std::vector<Node> labels = setting.truth->outcomes(0, 0);
  // A rule may respond to a far label in proportion, and a model as heavy as the truth does not.
  const bool feels_far_labels = !setting.model || !setting.realizable;
  const auto moment_is_cut_off = [&](int power) {
    double whole = 0;
    double far = 0;
    for (const Node& label : labels) {
      const double term = label.weight * std::pow(label.x, power);
      whole += term;
      if (std::abs(label.x) > 128 * setting.truth->width()) far += term;
    }
    return feels_far_labels && far > kNegligibleShare * whole;
  };
  double mass = 0;
  for (const Node& label : labels) mass += label.weight;
  if (std::abs(mass - 1) > kNegligibleShare || moment_is_cut_off(2)) {
    return "The quadrature misses part of the label noise, as with heavy tails, so the theory is "
           "only approximate.";
  }
  return moment_is_cut_off(4)
             ? "The label noise has heavy tails, so any predicted variances are only approximate."
             : "";
}

}  // namespace learnsweep
