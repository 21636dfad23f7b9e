#pragma once

#include <string>
#include <vector>

#include "theory/stability/fixed_point.hpp"

namespace learnsweep::stability {

struct Visit {
  Place at;
  Ties ties;  ///< those of the path that led there
  double alpha;
  double eg;
  Growth growth;
  /// Whether the flow stays although the point is unstable, so that it had to be pushed.
  bool holds = false;
  /// Whether `at` is only near the fixed point, which the flow approaches as a power of time.
  bool is_approximate = false;
};

struct Itinerary {
  std::vector<Visit> visits;
  std::string ending;  ///< a sentence, unless the flow ends at the last of them
  /// Whether the start has a symmetry, and visits none until that is broken.
  bool is_pushed_at_start = false;
};

/// The fixed points at which a flow slows down, in order. Where it is held at an unstable one, it
/// goes on after a `push` of this size.
Itinerary itinerary_of(const SteadyFlow& flow, double push);

}  // namespace learnsweep::stability
