#pragma once

#include <array>

#include "models/spaces/overlap_space.hpp"

namespace learnsweep {

/// The labels of one replica, and the rotations that gather its inputs, for up to K students. They
/// do not depend on the state, so they are found for kMaxLanes steps at once.
template <std::size_t K>
struct GatheredInputs {
  void find(const RuleProcess& process, const LaneExample& steps) {
    process.target().labels(steps, labels);
    const std::span<const Lanes> across = steps.along.subspan(process.teachers());
    for (std::size_t i = 0; i < kMaxLanes; i += kPackSize) {
      Pack square = get(steps.rest, i);
      Pack whole = sqrt(square);
      for (std::size_t j = std::min(K, across.size()); j-- > 0;) {
        const Gathering turn(get(across[j], i), square, whole);
        put(cosines[j], i, turn.cosine);
        put(sines[j], i, turn.sine);
        square = turn.square;
        whole = turn.length;
      }
      put(length, i, whole);
    }
  }

  Lanes labels;
  Lanes length;
  std::array<Lanes, K> cosines;
  std::array<Lanes, K> sines;
};

}  // namespace learnsweep
