#include "models/likelihoods/tail_caveat.hpp"

#include <cmath>

namespace learnsweep {

std::string tail_caveat(const FieldSetting& setting) {
  if (setting.kind != FieldSetting::Kind::regression) return "";
  double mass = 0;
  double square = 0;
  double far_square = 0;
  for (const Node& label : setting.truth->outcomes(0, 0)) {
    mass += label.weight;
    square += label.weight * label.x * label.x;
    if (std::abs(label.x) > 128 * setting.truth->width())
      far_square += label.weight * label.x * label.x;
  }
  // A rule may respond to a far label in proportion, and a model as heavy as the truth does not.
  const bool feels_far_labels = !setting.model || !setting.realizable;
  if (setting.truth->width() == 0 ||
      (std::abs(mass - 1) < 1e-5 && !(feels_far_labels && far_square > 1e-5 * square)))
    return "";
  return "The quadrature misses part of the label noise, as with heavy tails, so the theory is "
         "only approximate.";
}

}  // namespace learnsweep
