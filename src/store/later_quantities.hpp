#pragma once

#include "learnsweep/models/quantities.hpp"

namespace learnsweep {

/// Whether a release wrote states and checkpoints of its points without it. Those go on with NaN in
/// its place, and the checksum of a state leaves it out.
inline bool came_later(const Quantity& quantity) {
  return quantity.name == "eg_sign";
}

}  // namespace learnsweep
