#pragma once

#include <cstddef>

namespace learnsweep {

/// The reduced engine advances up to this many replicas side by side.
inline constexpr std::size_t kMaxLanes = 32;

/// One value for each replica in a block on the reduced engine.
struct alignas(64) Lanes {
  double value[kMaxLanes] = {};  // NOLINT(*-avoid-c-arrays)

  double& operator[](std::size_t lane) { return value[lane]; }
  const double& operator[](std::size_t lane) const { return value[lane]; }
};

}  // namespace learnsweep
