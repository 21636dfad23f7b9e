#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "theory/stability/fixed_point.hpp"

namespace learnsweep::stability {

/// A flow's course from some place, until it comes to rest or cannot be followed further.
struct Path {
  enum class End : std::uint8_t {
    fixed_point,
    power_law,  ///< it nears a place at which Newton's method fails, more slowly than exponentially
    none,
  };

  /// The step ends, from time 0.
  std::vector<double> times;
  std::vector<Place> places;
  /// Those that held throughout.
  Ties ties;
  End end = End::none;
  Place rest;          ///< where it ends, if it does
  double eg = NAN;     ///< there
  std::string reason;  ///< a sentence, if it does not
};

Path path_from(const SteadyFlow& flow, const Place& start);

}  // namespace learnsweep::stability
