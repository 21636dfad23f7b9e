#pragma once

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

/// −1, 0 or 1.
inline Pack sign(const Pack& x) {
  return select(x == Pack(0.0), Pack(0.0), (x & Pack(-0.0)) | Pack(1.0));
}

}  // namespace learnsweep
