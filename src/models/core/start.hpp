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
  /// For a random start, the limit N → ∞.
  Overlaps limit;
  /// If positive, the length of a random start that vanishes in that limit.
  double vanishing_length = 0;

  /// Of a student that starts at random.
  [[nodiscard]] double length(std::size_t k) const {
    return vanishing_length > 0 ? vanishing_length : limit.across(k, k);
  }

  /// R refers to the teachers of `basis`, as in Target::Shape.
  static Start read(Keys& keys, std::size_t students, std::size_t teachers, double default_q0,
                    const std::optional<Matrix>& basis = {});

  [[nodiscard]] std::vector<Vector> weights(const World& world) const;
  /// The same distribution, for the reduced engine.
  [[nodiscard]] Overlaps overlaps(const StreamKey& key) const;
};

}  // namespace learnsweep
