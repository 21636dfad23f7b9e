#pragma once

#include <string>

#include "theory/stability/stability.hpp"
#include "theory/stability/visits.hpp"

namespace learnsweep::stability {

struct Critical {
  double value = NAN;
  std::string note;
};

/// Follows a fixed point of `flow` as the key moves either way, to the nearest value at which its
/// growth reaches 0. `push` is that of `itinerary_of`.
Critical critical_value(const SteadyFlow& flow, const Visit& visit, const VariedKey& varied,
                        double push);

}  // namespace learnsweep::stability
