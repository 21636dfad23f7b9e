#include "models/likelihoods/tail_caveat.hpp"

#include <algorithm>
#include <cmath>

#include "models/averages/field_setting.hpp"

namespace learnsweep {

std::string tail_caveat(const FieldSetting& setting) {
  constexpr double kNegligibleShare = 1e-5;
  // What lies beyond the cut-off may be a few times what lies near it.
  constexpr double kTolerableShare = 3e-3;
  if (setting.is_data || setting.kind != FieldSetting::Kind::regression ||
      setting.truth->width() == 0)
    return "";
  const std::vector<Node> labels = setting.truth->outcomes(0, 0);
  // A rule may respond to a far label in proportion, and a model as heavy as the truth does not.
  const bool feels_far_labels = !setting.model || !setting.realizable;
  const auto far_share = [&](int power) {
    double whole = 0;
    double far = 0;
    for (const Node& label : labels) {
      const double term = label.weight * std::pow(label.x, power);
      whole += term;
      if (std::abs(label.x) > 128 * setting.truth->width()) far += term;
    }
    return feels_far_labels ? far / whole : 0;
  };
  double mass = 0;
  for (const Node& label : labels) mass += label.weight;
  const double missed = std::max(std::abs(mass - 1), far_share(2));
  if (missed > kTolerableShare) return kNoiseSpoilsTheory;
  std::string caveat;
  if (missed > kNegligibleShare) {
    caveat = "The label noise has heavy tails, so the theory is good only to about 1%.";
  } else if (far_share(4) > kNegligibleShare && far_share(4) <= kTolerableShare) {
    caveat = "The label noise has heavy tails, so the variances are good only to about 1%.";
  }
  if (far_share(4) <= kTolerableShare) return caveat;
  return caveat + (caveat.empty() ? "" : " ") + kNoiseSpoilsVariances;
}

}  // namespace learnsweep
