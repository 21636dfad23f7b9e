#pragma once

#include <cstdint>
#include <vector>

#include "learnsweep/models/schedule.hpp"
#include "models/update/link.hpp"
#include "models/update/optimiser.hpp"
#include "models/update/weight_averaging.hpp"

namespace learnsweep {

enum class Constraint : std::uint8_t { none, projected, spherical };

/// How a learner with a rate turns forces into steps. With the state fixed over a batch, and
/// g = Σ F x,
///
///     w ← w + (η/N)(the optimiser's value for g − batch·weight_decay·w)
///
/// A constraint then scales each w back to its first length. `spherical` first removes the part of
/// the step along w. Last, the averaged weights follow.
struct Stepping {
  std::int64_t batch = 1;
  Constraint constraint = Constraint::none;
  RateSchedule rate;
  std::shared_ptr<const Optimiser> optimiser;  ///< null if its value is g
  std::shared_ptr<const WeightAveraging> averaging;

  static Stepping read(Keys& keys);

  [[nodiscard]] bool is_linear() const { return !optimiser || optimiser->is_linear(); }
  /// Whether the space must sum the examples before a move.
  [[nodiscard]] bool collects() const { return batch > 1 || !is_linear(); }
  /// The chain that does all this. A rule that `normalises` has its own length in place of the
  /// first.
  [[nodiscard]] std::vector<LinkKind> links(double size, std::size_t students,
                                            bool normalises) const;
};

}  // namespace learnsweep
