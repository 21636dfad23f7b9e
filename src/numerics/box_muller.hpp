#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <numbers>

#include "learnsweep/numerics/interleaved.hpp"

// Random words to variates, without branches or tables. No system library draws normals in vector
// registers, and drawing them is most of what both engines do.

namespace learnsweep {

using Words = xsimd::batch<std::uint32_t>;
using SignedWords = xsimd::batch<std::int32_t>;
using Floats = xsimd::batch<float>;

/// The registers that are transformed together.
inline constexpr std::size_t kGroupSize = 4;
using WordGroup = Interleaved<Words, kGroupSize>;
using FloatGroup = Interleaved<Floats, kGroupSize>;

/// From the lower 31 bits: at least 2⁻³², and below 1.
[[gnu::always_inline]] inline Floats open_uniform(const Words& word) {
  const Floats count = xsimd::to_float(std::bit_cast<SignedWords>(word & Words(0x7fffffffU)));
  return fma(count, Floats(0x1.fffffep-32F), Floats(0x1p-32F));
}

/// −2 ln u, for positive u.
template <std::size_t Count>
[[gnu::always_inline]] inline Interleaved<Floats, Count> minus_two_log(
    const Interleaved<Floats, Count>& uniforms) {
  // −2 ln(1 + f)/f, for 1 + f between √½ and √2.
  static constexpr std::array kLogarithm{-1.99999994F,  1.00000750F,  -0.666692120F, 0.499378139F,
                                         -0.398266958F, 0.345564121F, -0.322524958F, 0.197907015F};
  const auto bits = each_part([](Floats u) { return std::bit_cast<SignedWords>(u); }, uniforms);
  const auto exponent =
      each_part([](SignedWords u) { return (u - SignedWords(0x3f3504f3)) >> 23; }, bits);
  const Interleaved<Floats, Count> f = each_part(
      [](SignedWords u, SignedWords twos) {
        return std::bit_cast<Floats>(u - (twos << 23)) - Floats(1.0F);
      },
      bits, exponent);
  const Interleaved<Floats, Count> whole = each_part(
      [](SignedWords twos) {
        return xsimd::to_float(twos) * Floats(-2 * std::numbers::ln2_v<float>);
      },
      exponent);
  return fma(f, horner(f, kLogarithm), whole);
}

/// √(−2 ln u) for u = open_uniform(word). The word's highest bit gives the sign.
template <std::size_t Count>
[[gnu::always_inline]] inline Interleaved<Floats, Count> signed_radius(
    const Interleaved<Words, Count>& words) {
  return each_part(
      [](Floats square, Words word) {
        return sqrt(square) ^ std::bit_cast<Floats>(word & Words(0x80000000U));
      },
      minus_two_log(each_part([](Words word) { return open_uniform(word); }, words)), words);
}

template <std::size_t Count>
struct NormalPair {
  Interleaved<Floats, Count> first;
  Interleaved<Floats, Count> second;
};

/// The point at a signed radius, and at an angle between −π/2 and π/2 given by `word`.
template <std::size_t Count>
[[gnu::always_inline]] inline NormalPair<Count> on_circle(const Interleaved<Floats, Count>& radius,
                                                          const Interleaved<Words, Count>& words) {
  static constexpr std::array kSine{1.57079632F, -0.645963760F, 0.0796899183F, -0.00467414384F,
                                    0.000151671704F};
  static constexpr std::array kCosine{0.999999953F, -1.23369820F, 0.253650674F, -0.0208105152F,
                                      0.000858134467F};
  const Interleaved<Floats, Count> turn = each_part(
      [](Words word) {
        return xsimd::to_float(std::bit_cast<SignedWords>(word)) * Floats(0x1p-31F);
      },
      words);
  const Interleaved<Floats, Count> square = turn * turn;
  return {radius * horner(square, kCosine), radius * turn * horner(square, kSine)};
}

}  // namespace learnsweep
