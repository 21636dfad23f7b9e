#pragma once

#include <cstddef>
#include <span>

#include "learnsweep/numerics/aligned.hpp"
#include "learnsweep/numerics/lanes.hpp"

namespace learnsweep {

/// Up to kMaxLanes inputs that meet many vectors at once, as a product of matrices. The bits of a
/// field do not depend on the other inputs.
class InputBlock {
 public:
  static constexpr std::size_t kFewestVectors = 8;
  static constexpr std::size_t kShortestVector = kMaxLanes + 1;
  static bool is_worthwhile(std::size_t vectors, std::size_t size) {
    return vectors >= kFewestVectors && size >= kShortestVector;
  }

  /// `capacity` is a multiple of 8.
  InputBlock(std::size_t size, std::size_t capacity)
      : size_(size),
        stride_(padded(size) + kLine),
        capacity_(capacity),
        inputs_(capacity * stride_),
        components_(size * capacity) {}

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  /// Padded.
  std::span<double> operator[](std::size_t i) { return {&inputs_[i * stride_], padded(size_)}; }

  /// fields[k][lane + i] = vectors[k]·x_i, for the first `count` inputs.
  void project(std::size_t count, std::span<const Vector> vectors, Lanes* fields,
               std::size_t lane = 0);
  /// The same for further vectors, while the inputs stay.
  void project_again(std::size_t count, std::span<const Vector> vectors, Lanes* fields,
                     std::size_t lane) const;
  /// After `project`: products[l][i] = x_l·x_i, at least for l < i.
  void find_products(std::size_t count, Lanes* products) const;
  /// vectors[k] = keep·vectors[k] + Σ_i gains[i·stride + k]·x_i
  void add_to(std::span<Vector> vectors, double keep, std::size_t count, const double* gains,
              std::size_t stride) const;

 private:
  /// Inputs that lie an odd number of cache lines apart do not push each other out.
  static constexpr std::size_t kLine = 8;

  std::size_t size_;
  std::size_t stride_;
  std::size_t capacity_;
  Vector inputs_;
  Vector components_;  ///< the transpose
};

}  // namespace learnsweep
