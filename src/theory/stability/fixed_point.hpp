#pragma once

#include <cmath>
#include <cstddef>
#include <optional>

#include "theory/stability/steady_flow.hpp"

namespace learnsweep::stability {

/// The fixed point to which Newton's method leads without going further than `radius`. It is a
/// state that keeps the ties and the invariants.
std::optional<Place> fixed_point_near(const SteadyFlow& flow, const Ties& ties, const Place& from,
                                      double radius);

/// A state near `at` that keeps the invariants.
Place with_invariants(const SteadyFlow& flow, Place at);

/// The rate at which the fastest deviation from a fixed point grows.
struct Growth {
  double rate = NAN;
  double error = 0;
  /// How many directions a continuous symmetry makes neutral. They do not count.
  std::size_t neutral = 0;
  /// Whether another direction has the rate 0, so that `rate` is at least that.
  bool is_marginal = false;

  [[nodiscard]] bool has_sign() const { return std::abs(rate) > 2 * error; }
};

/// Among the deviations that keep the ties. The error is that of the differences.
Growth growth_at(const SteadyFlow& flow, const Ties& ties, const Place& at);

/// Among all deviations from a point that was found with these ties. The error includes that of the
/// averages, and shows if the drift has no derivative.
Growth checked_growth_at(const SteadyFlow& flow, const Ties& ties, const Place& at);

}  // namespace learnsweep::stability
