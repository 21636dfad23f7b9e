#pragma once

#include "learnsweep/engines/setup.hpp"

namespace learnsweep {

/// Whether a release wrote states and checkpoints of its points without it. Those go on with NaN in
/// its place, and the checksum of a state leaves it out.
inline bool came_later(const Setup& setup, const Quantity& quantity) {
  return quantity.name == "eg_sign" ||
         (quantity.name == "r" && setup.model.point.find("K") != nullptr);
}

}  // namespace learnsweep
