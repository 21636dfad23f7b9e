#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "learnsweep/numerics/aligned.hpp"

// The product of matrices, with the same bits on every processor. A library's would cut its sums
// by the width of the registers and the sizes of the caches.

namespace learnsweep {

/// Rows of numbers that lie `stride` apart, or else in Vectors of their own.
template <class Number>
class RowsOf {
  using Own = std::conditional_t<std::is_const_v<Number>, const Vector, Vector>;

 public:
  RowsOf(Number* first, std::size_t stride) : first_(first), stride_(stride) {}
  explicit RowsOf(std::span<Own> vectors) : vectors_(vectors.data()) {}

  Number* operator[](std::size_t row) const {
    return vectors_ != nullptr ? vectors_[row].data() : first_ + row * stride_;
  }

 private:
  Number* first_ = nullptr;
  std::size_t stride_ = 0;
  Own* vectors_ = nullptr;
};

/// A·B, where A has `rows` × `terms` entries and B has `terms` × `width`.
struct Product {
  std::size_t rows, terms, width;
  RowsOf<const double> a;
  std::size_t a_step;  ///< from one term to the next, within a row of A
  const double* b;
  std::size_t b_stride;  ///< from one row of B to the next
};

/// C ← keep·C + A·B. Each entry takes its terms in order, in fused multiply-adds. With a `keep` of
/// 0, C is not read. The rows of B and C must have room up to a multiple of 8, which is worked on
/// or not as suits the processor.
void add_product(double keep, RowsOf<double> c, const Product& product);

}  // namespace learnsweep
