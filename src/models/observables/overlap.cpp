#include "models/observables/overlap.hpp"

#include <cmath>
#include <limits>

#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep {

Overlap overlap_of(std::span<const double> weights, const World& world) {
  const Vector& teacher = world.teachers[0];
  const double r = world.overlap(weights, teacher);
  const double q = world.overlap(weights, weights);
  if (!(q - r * r < 1e-3 * q)) return {r, std::sqrt(q - r * r)};

  // Near the teacher q − r² cancels, so take the part across it as a vector.
  Vector across(weights.begin(), weights.end());
  scale_and_add(1, across, -r, teacher);
  const double left_along = world.overlap(across, teacher);
  const double square = world.overlap(across, across) - left_along * left_along;
  constexpr double kRoundoff = std::numeric_limits<double>::epsilon();
  // Rounding alone leaves a multiple of the teacher this far from its line.
  const bool on_line = square <= 16 * kRoundoff * kRoundoff * q;
  return {r, on_line ? 0 : std::sqrt(square)};
}

}  // namespace learnsweep
