#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <utility>

#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

/// Several registers that act as one number, and take each operation in turn. A long formula on
/// one register at a time fills the processor's queue with operations that wait for each other,
/// and runs at half the speed. The bits are those of the formula on a single register.
template <class Batch, std::size_t Count>
struct Interleaved {
  Interleaved() = default;
  explicit Interleaved(const Batch& value) { parts.fill(value); }
  explicit Interleaved(typename Batch::value_type value) : Interleaved(Batch(value)) {}

  std::array<Batch, Count> parts;
};

/// `operation` on the first parts of all arguments, then on the second parts, and so on.
template <class Operation, std::size_t Count, class... Batches>
[[gnu::always_inline]] inline auto each_part(const Operation& operation,
                                             const Interleaved<Batches, Count>&... arguments) {
  Interleaved<decltype(operation(arguments.parts[0]...)), Count> result;
#pragma GCC unroll 8
  for (std::size_t n = 0; n < Count; ++n) result.parts[n] = operation(arguments.parts[n]...);
  return result;
}

template <class Batch, std::size_t Count>
[[gnu::always_inline]] inline Interleaved<Batch, Count> operator*(
    const Interleaved<Batch, Count>& a, const Interleaved<Batch, Count>& b) {
  return each_part([](const Batch& x, const Batch& y) { return x * y; }, a, b);
}

template <class Batch, std::size_t Count>
[[gnu::always_inline]] inline Interleaved<Batch, Count> fma(const Interleaved<Batch, Count>& a,
                                                            const Interleaved<Batch, Count>& b,
                                                            const Interleaved<Batch, Count>& c) {
  return each_part([](const Batch& x, const Batch& y, const Batch& z) { return fma(x, y, z); }, a,
                   b, c);
}

/// Σ coefficients[k]·xᵏ
template <class Batch, std::size_t Count, class Scalar, std::size_t Size>
[[gnu::always_inline]] inline Interleaved<Batch, Count> horner(
    const Interleaved<Batch, Count>& x, const std::array<Scalar, Size>& coefficients) {
  Interleaved<Batch, Count> sum(coefficients.back());
#pragma GCC unroll 16
  for (std::size_t k = Size - 1; k > 0; --k)
    sum = fma(sum, x, Interleaved<Batch, Count>(coefficients[k - 1]));
  return sum;
}

}  // namespace learnsweep
