#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "learnsweep/numerics/lanes.hpp"
#include "learnsweep/numerics/portable_xsimd.hpp"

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

/// GCC turns a plain `fill` into a string instruction, which takes longer than a short sum.
template <std::size_t Count>
[[gnu::always_inline]] inline std::array<Pack, Count> zero_packs() {
  return []<std::size_t... N>(std::index_sequence<N...>) {
    return std::array<Pack, Count>{(static_cast<void>(N), Pack(0.0))...};
  }
  (std::make_index_sequence<Count>());
}

/// Fills whole Packs with `value(0)`, … and then zeros. A Pack that is loaded just after its parts
/// were stored one by one would wait for them.
template <class Value>
[[gnu::always_inline]] inline void gather(std::size_t count, double* to, const Value& value) {
  static constexpr std::array<double, 8> kPlaces{0, 1, 2, 3, 4, 5, 6, 7};
  for (std::size_t first = 0; first < count; first += kPackSize) {
    Pack pack(0.0);
    for (std::size_t n = 0; n < kPackSize && first + n < count; ++n)
      pack = select(load(kPlaces.data()) == Pack(kPlaces[n]), Pack(value(first + n)), pack);
    store(to + first, pack);
  }
}

/// In a fixed order. The lanes of a running sum depend on the width of a Pack, and so would its
/// bits.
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
