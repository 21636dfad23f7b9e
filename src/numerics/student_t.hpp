#pragma once

#include "numerics/box_muller.hpp"

// By Bailey's (1994) polar method, √((ν − 2)(u^(−2/ν) − 1)) sin θ is Student's t with ν degrees of
// freedom and variance 1, for uniform u and θ. Unlike a gamma variate it needs no rejection.

namespace learnsweep {

/// From 62 bits, because the far tails are what this law is for: at least 2⁻⁶³, and below 1.
[[gnu::always_inline]] inline Floats fine_uniform(const Words& high, const Words& low) {
  const auto count = [](Words word) {
    return xsimd::to_float(std::bit_cast<SignedWords>(word >> 1));
  };
  return min(
      fma(count(high), Floats(0x1p-31F), fma(count(low), Floats(0x1p-62F), Floats(0x1p-63F))),
      Floats(0x1.fffffep-1F));
}

/// eᵗ − 1 for t from 0 to 80.
[[gnu::always_inline]] inline FloatGroup exp_less_one(const FloatGroup& t) {
  static constexpr std::array kTaylor{1.0F,       1.0F / 2,   1.0F / 6,   1.0F / 24,
                                      1.0F / 120, 1.0F / 720, 1.0F / 5040};
  // Adding this rounds to a whole number, and leaves it in the low bits with a float's bias.
  constexpr float kRounder = 0x1.8p23F + 127;
  const FloatGroup shifted = fma(t, FloatGroup(std::numbers::log2e_v<float>), FloatGroup(kRounder));
  const FloatGroup rest = fma(each_part([](Floats sum) { return sum - Floats(kRounder); }, shifted),
                              FloatGroup(-std::numbers::ln2_v<float>), t);
  return each_part(
      [](Floats sum, Floats small) {
        const auto power = std::bit_cast<Floats>(std::bit_cast<Words>(sum) << 23);
        return fma(power, small, power - Floats(1.0F));
      },
      shifted, rest * horner(rest, kTaylor));
}

[[gnu::always_inline]] inline FloatGroup student_variates(double dof, const FloatGroup& uniforms,
                                                          const WordGroup& for_angle) {
  const FloatGroup square =
      FloatGroup(static_cast<float>(dof - 2)) *
      exp_less_one(FloatGroup(static_cast<float>(1 / dof)) * minus_two_log(uniforms));
  return on_circle(each_part([](Floats x) { return sqrt(x); }, square), for_angle).second;
}

}  // namespace learnsweep
