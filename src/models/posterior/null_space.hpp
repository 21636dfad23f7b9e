#pragma once

#include <vector>

#include "numerics/matrix.hpp"

namespace learnsweep {

/// The directions in which weights can move without changing any example's field. There are some
/// if the features are linearly dependent, to about seven digits and whatever their units.
class NullSpace {
 public:
  NullSpace() = default;
  /// From the lower triangle of Σ x xᵀ.
  explicit NullSpace(Matrix gram);

  [[nodiscard]] bool empty() const { return directions_.empty(); }
  /// Gives these directions the curvature that the others have, if examples have `typical` each.
  void stiffen(Matrix& curvature, double typical) const;
  /// Takes out of a step what rounding has left along them.
  void confine(Vector& step) const;
  /// Makes the weights the shortest that have the same fields.
  void shorten(Vector& weights) const;

 private:
  std::vector<Vector> directions_;
  /// dot(duals_[i], directions_[j]) is 1 if i = j, and otherwise 0.
  std::vector<Vector> duals_;
};

}  // namespace learnsweep
