#pragma once

#include <array>

#include "models/posterior/opper_update.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

/// The kernel of `opper_update` for eight examples at a time, on C's lower triangle. While C fits
/// the second cache it beats a library, which must first copy the matrix into its own layout.
class EightsKernel {
 public:
  using Block = ExampleBlock<double, 8>;
  static constexpr std::size_t kLargestSize = 256;
  static constexpr std::size_t kRoom = padded(kLargestSize) + kPadding;
  /// A vector for each example, component by component.
  using ByComponent = std::array<std::array<double, Block::kCapacity>, kRoom>;

  EightsKernel(Vector& mean, Matrix& covariance, const Forgetting& forgetting)
      : mean_(mean), covariance_(covariance), forgetting_(forgetting) {}

  [[nodiscard]] const Forgetting& forgetting() const { return forgetting_; }
  Block& project(MatrixView inputs);
  void move();

 private:
  alignas(64) ByComponent directions_;
  Vector& mean_;
  Matrix& covariance_;
  const Forgetting& forgetting_;
  Block block_;
};

}  // namespace learnsweep
