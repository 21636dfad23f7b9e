#pragma once

#include <cstddef>
#include <vector>

#include "learnsweep/models/keys.hpp"
#include "models/core/overlaps.hpp"

namespace learnsweep {

/// Where the students start.
///
/// - `random`: each has length √q0, and a uniform direction of its own.
/// - `exact`: Q = q0 I, and student k has overlap r0 with teacher k and none with the others.
/// - The matrices Q and R.
struct Start {
  bool random = false;
  /// For a random start, the limit N → ∞. A wide student has none, and so no columns here.
  Overlaps limit;
  double random_length = 0;

  /// Each student has this squared length.
  static Start at_random(double q0, std::size_t students, std::size_t teachers, bool is_wide);
  [[nodiscard]] double squared_length(std::size_t k) const {
    return random ? random_length * random_length : limit.squared_length(k);
  }

  /// For any other start. R refers to the teachers of `basis`, as in Target::Shape.
  static Start read(Keys& keys, std::size_t students, std::size_t teachers, double default_q0,
                    const std::optional<Matrix>& basis = {});

  [[nodiscard]] std::vector<Vector> weights(const World& world) const;
  /// The same distribution, for the reduced engine.
  [[nodiscard]] Overlaps overlaps(const StreamKey& key) const;
};

}  // namespace learnsweep
