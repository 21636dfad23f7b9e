#include "learnsweep/numerics/vector_algebra.hpp"

#include <array>

#include "learnsweep/numerics/aligned.hpp"
#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {
namespace {

/// Σ first(i)·second(i), in kPadding interleaved partial sums on every instruction set.
template <class First>
double sum_of_products(const First& first, std::span<const double> second) {
  constexpr std::size_t kPacks = kPadding / kPackSize;
  std::array<Pack, kPacks> sums;
  sums.fill(Pack(0.0));
  for (std::size_t i = 0; i < second.size(); i += kPadding) {
    for (std::size_t k = 0; k < kPacks; ++k) {
      const std::size_t at = i + k * kPackSize;
      sums[k] = fma(first(at), load(&second[at]), sums[k]);
    }
  }
  std::array<double, kPadding> parts{};
  for (std::size_t k = 0; k < kPacks; ++k) store(&parts[k * kPackSize], sums[k]);
#pragma GCC unroll 4
  for (std::size_t half = kPadding / 2; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) parts[i] += parts[i + half];
  }
  return parts[0];
}

}  // namespace

double dot(std::span<const double> u, std::span<const double> v) {
  return sum_of_products([u](std::size_t i) { return load(&u[i]); }, v);
}

double dot(std::span<const double> u, std::span<const double> v, std::span<const double> weight) {
  if (weight.empty()) return dot(u, v);
  return sum_of_products([u, weight](std::size_t i) { return load(&u[i]) * load(&weight[i]); }, v);
}

void scale_and_add(double keep, std::span<double> w, double gain, std::span<const double> x) {
  for (std::size_t i = 0; i < w.size(); i += kPadding) {
    for (std::size_t at = i; at < i + kPadding; at += kPackSize) {
      store(&w[at], fma(Pack(gain), load(&x[at]), Pack(keep) * load(&w[at])));
    }
  }
}

void scale(std::span<double> w, double factor) {
  for (double& component : w) component *= factor;
}

}  // namespace learnsweep
