#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numbers>

#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/special.hpp"

// Functions for the inner loops. xsimd has no Mills ratio, and its exp and erfc divide and branch
// on the values of neighbouring lanes; these do neither. The coefficients are near-minimax fits.

namespace learnsweep {

namespace detail {

inline double multiply_add(double a, double b, double c) {
  return a * b + c;
}

template <class Batch>
Batch multiply_add(const Batch& a, const Batch& b, const Batch& c) {
  return xsimd::fma(a, b, c);
}

}  // namespace detail

/// Σ coefficients[k]·xᵏ. Even and odd powers form two chains, which halves the latency.
template <class Number, class Scalar, std::size_t Size>
[[gnu::always_inline]] inline Number polynomial(const Number& x,
                                                const std::array<Scalar, Size>& coefficients) {
  const Number square = x * x;
  std::array<Number, 2> chains;
  chains[(Size - 1) % 2] = Number(coefficients[Size - 1]);
  chains[Size % 2] = Number(coefficients[Size - 2]);
#pragma GCC unroll 32
  for (std::size_t k = Size - 2; k > 0; --k) {
    Number& chain = chains[(k - 1) % 2];
    chain = detail::multiply_add(chain, square, Number(coefficients[k - 1]));
  }
  return detail::multiply_add(chains[1], x, chains[0]);
}

/// eˣ to 5·10⁻¹⁶ relative, with x clamped to ±600.
[[gnu::always_inline]] inline Pack clamped_exp(const Pack& argument) {
  static constexpr std::array kCoefficients{1.0,
                                            1.0,
                                            0.5000000000000019,
                                            0.1666666666666668,
                                            0.0416666666664881,
                                            0.008333333333319601,
                                            0.0013888888952314775,
                                            0.00019841269890047113,
                                            2.4801485482328494e-05,
                                            2.755724091857897e-06,
                                            2.763263963904103e-07,
                                            2.5110037605963777e-08};
  // Adding this rounds to a whole number, and leaves that number in the low bits.
  const Pack rounder(0x1.8p52);
  const Pack x = min(max(argument, Pack(-600.0)), Pack(600.0));
  const Pack shifted = fma(x, Pack(std::numbers::log2e), rounder);
  const Pack twos = shifted - rounder;
  const Pack rest =
      fma(twos, Pack(-1.9082149292705877e-10), fma(twos, Pack(-0.6931471803691238), x));
  using Bits = xsimd::batch<std::uint64_t>;
  return std::bit_cast<Pack>(std::bit_cast<Bits>(polynomial(rest, kCoefficients)) +
                             (std::bit_cast<Bits>(shifted) << 52));
}

/// φ(x), never below 10⁻²⁶¹.
[[gnu::always_inline]] inline Pack normal_density(const Pack& x) {
  return Pack(kInverseSqrtTwoPi) * clamped_exp(Pack(-0.5) * x * x);
}

/// A quotient that is left undivided, so that a formula needs one division in all.
template <class Number>
struct Fraction {
  Number numerator;
  Number denominator;
};

/// The largest argument of `mills_excess`.
inline constexpr double kMillsLimit = 1e20;

/// φ(a)/Φ(−a) − a for a ≥ 0, to 3·10⁻¹⁵ relative. It falls from 0.8 to 1/a.
template <class Number>
[[gnu::always_inline]] inline Fraction<Number> mills_excess(const Number& a) {
  static constexpr std::array kNumerator{
      0.7978845608028646,     1.0647527746300893,    0.7175535110436163,    0.31307436666474375,
      0.09637127637952055,    0.02159468277003502,   0.0035205619404898346, 0.0004042182791115744,
      2.9941843743296124e-05, 1.1126724142361122e-06};
  static constexpr std::array kDenominator{1.0,
                                           1.78989928170229,
                                           1.5778732591732896,
                                           0.8904290005866136,
                                           0.3538852042275409,
                                           0.10323274781323646,
                                           0.022396443319502444,
                                           0.0035804456276877336,
                                           0.00040644362394172574,
                                           2.9941843743292356e-05,
                                           1.1126724142361134e-06};
  return {polynomial(a, kNumerator), polynomial(a, kDenominator)};
}

/// Φ(x), to 10⁻¹⁵ absolute and 10⁻¹³ relative above x = −34.
[[gnu::always_inline]] inline Pack normal_cdf(const Pack& x) {
  const Pack a = min(abs(x), Pack(kMillsLimit));
  const auto [above, below] = mills_excess(a);
  const Pack tail = normal_density(a) * below / fma(a, below, above);
  return select(x < Pack(0.0), tail, Pack(1.0) - tail);
}

}  // namespace learnsweep
