#pragma once

#include <xsimd/xsimd.hpp>

// xsimd, with the bits that AVX2 gives on every instruction set and in every version. These are
// specialisations, so that xsimd's own exp, log, atan and asin use them too.

#ifdef LEARNSWEEP_ONE_LEVEL
#error "This source serves all levels of instructions, so it cannot use Packs. See levels.cmake."
#endif

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define LEARNSWEEP_SPECIALISE(name, Number, result, ...)                   \
  template <>                                                              \
  [[gnu::always_inline]] inline batch<Number> name(__VA_ARGS__) noexcept { \
    return result;                                                         \
  }
#define LEARNSWEEP_UNARY(name, Number, result) \
  LEARNSWEEP_SPECIALISE(name, Number, result, const batch<Number>& x)
#define LEARNSWEEP_BINARY(name, Number, result) \
  LEARNSWEEP_SPECIALISE(name, Number, result, const batch<Number>& x, const batch<Number>& y)
#define LEARNSWEEP_TERNARY(name, Number, result)                                              \
  LEARNSWEEP_SPECIALISE(name, Number, result, const batch<Number>& x, const batch<Number>& y, \
                        const batch<Number>& z)

namespace xsimd {

// `min` and `max` give y if the two are equal or either is NaN. Later versions give x, and NEON
// NaN.
#if defined(__AVX512F__)
LEARNSWEEP_BINARY(min, double, _mm512_min_pd(x, y))
LEARNSWEEP_BINARY(max, double, _mm512_max_pd(x, y))
#elif defined(__AVX__)
LEARNSWEEP_BINARY(min, double, _mm256_min_pd(x, y))
LEARNSWEEP_BINARY(max, double, _mm256_max_pd(x, y))
#else
LEARNSWEEP_BINARY(min, double, select(x < y, x, y))
LEARNSWEEP_BINARY(max, double, select(x > y, x, y))
#endif

#if defined(__AVX512F__)
// Version 8 rounds these products, and negates as 0 − x, which keeps the sign of a zero.
LEARNSWEEP_TERNARY(fma, double, _mm512_fmadd_pd(x, y, z))
LEARNSWEEP_TERNARY(fms, double, _mm512_fmsub_pd(x, y, z))
LEARNSWEEP_TERNARY(fnma, double, _mm512_fnmadd_pd(x, y, z))
LEARNSWEEP_TERNARY(fnms, double, _mm512_fnmsub_pd(x, y, z))
LEARNSWEEP_TERNARY(fma, float, _mm512_fmadd_ps(x, y, z))
LEARNSWEEP_TERNARY(fms, float, _mm512_fmsub_ps(x, y, z))

template <>
[[gnu::always_inline]] inline batch<double> batch<double>::operator-() const noexcept {
  return *this ^ batch(-0.0);
}
#elif defined(__aarch64__)
// Version 8 rounds these products, and takes whole parts through integers, which have no −0.
LEARNSWEEP_TERNARY(fnma, double, vfmsq_f64(z, x, y))
LEARNSWEEP_TERNARY(fnms, double, vfmsq_f64(-z, x, y))
LEARNSWEEP_UNARY(floor, double, vrndmq_f64(x))
LEARNSWEEP_UNARY(ceil, double, vrndpq_f64(x))
LEARNSWEEP_UNARY(trunc, double, vrndq_f64(x))

// It also takes these from the estimates of 32-bit ARM.
LEARNSWEEP_UNARY(sqrt, float, vsqrtq_f32(x))

template <>
[[gnu::always_inline]] inline batch<float>& batch<float>::operator/=(const batch& other) noexcept {
  return *this = vdivq_f32(*this, other);
}
#endif

}  // namespace xsimd

#undef LEARNSWEEP_TERNARY
#undef LEARNSWEEP_BINARY
#undef LEARNSWEEP_UNARY
#undef LEARNSWEEP_SPECIALISE
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
