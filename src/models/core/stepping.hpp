#pragma once

#include <cstdint>

#include "learnsweep/models/schedule.hpp"

namespace learnsweep {

enum class Constraint : std::uint8_t { none, projected, spherical };

/// How a learner with a rate turns forces into steps. With the state fixed over a batch,
///
///     m ← momentum·m + Σ F x        w ← w + (η/N)(m − batch·weight_decay·w)
///
/// A constraint then scales each w back to its first length. `spherical` first removes the part of
/// the step along w.
struct Stepping {
  std::int64_t batch = 1;
  double momentum = 0;
  Constraint constraint = Constraint::none;
  /// A momentum's sums must be free of this rate, which rules put into their forces.
  RateSchedule rate;

  static Stepping read(Keys& keys);

  /// Whether some examples take effect later than at their own step.
  [[nodiscard]] bool delays() const { return batch > 1 || momentum > 0; }
  [[nodiscard]] std::int64_t first_of_batch(std::int64_t step) const {
    return batch == 1 ? step : step - step % batch;
  }
  /// The rate to take out of forces before they are summed, and to apply to the sum.
  [[nodiscard]] double deferred_rate(double alpha) const {
    const double now = momentum > 0 ? rate.rate(alpha) : 1;
    return now != 0 ? now : 1;
  }

  /// The time in alpha over which an example takes effect.
  [[nodiscard]] double lag(double size) const {
    return static_cast<double>(batch) / (size * (1 - momentum));
  }
};

}  // namespace learnsweep
