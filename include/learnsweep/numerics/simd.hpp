#pragma once

#include <array>
#include <cstddef>

#include <xsimd/xsimd.hpp>

#include "learnsweep/numerics/lanes.hpp"

namespace learnsweep {

/// The doubles in one vector register. Rules and likelihoods compute on these.
using Pack = xsimd::batch<double>;
inline constexpr std::size_t kPackSize = Pack::size;

using xsimd::abs;
using xsimd::fma;
using xsimd::max;
using xsimd::min;
using xsimd::select;
using xsimd::sqrt;

inline Pack load(const double* from) {
  return Pack::load_unaligned(from);
}

inline void store(double* to, const Pack& value) {
  value.store_unaligned(to);
}

/// Calls `body` with the offset of each Pack that holds one of `count` elements.
template <class Body>
[[gnu::always_inline]] inline void for_each_pack(std::size_t count, const Body& body) {
  // The usual case has no loop to count.
  if (count == kMaxLanes) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kMaxLanes; i += kPackSize) body(i);
  } else {
    for (std::size_t i = 0; i < count; i += kPackSize) body(i);
  }
}

/// In a fixed order. xsimd's own sum has changed its name between versions.
inline double lane_sum(const Pack& pack) {
  std::array<double, kPackSize> parts{};
  store(parts.data(), pack);
#pragma GCC unroll 4
  for (std::size_t half = kPackSize / 2; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) parts[i] += parts[i + half];
  }
  return parts[0];
}

/// −1, 0 or 1.
inline Pack sign(const Pack& x) {
  return select(x == Pack(0.0), Pack(0.0), (x & Pack(-0.0)) | Pack(1.0));
}

}  // namespace learnsweep
