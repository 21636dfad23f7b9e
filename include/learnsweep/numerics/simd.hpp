#pragma once

#include <cstddef>

#include <xsimd/xsimd.hpp>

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

/// −1, 0 or 1.
inline Pack sign(const Pack& x) {
  return select(x == Pack(0.0), Pack(0.0), (x & Pack(-0.0)) | Pack(1.0));
}

}  // namespace learnsweep
