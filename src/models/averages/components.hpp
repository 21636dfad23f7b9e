#pragma once

#include <vector>

#include "models/averages/averaging.hpp"

namespace learnsweep {

/// Component j of an input adds x_j·u_j to ξ. This picks components at random, with a probability
/// that goes as a power of |u_j|².
class ComponentPicker {
 public:
  ComponentPicker(const RealInputs& inputs, int power);

  struct Pick {
    std::size_t component;
    std::vector<double> direction;  ///< u_j, at length 1
    double squared_length;
  };
  Pick operator()();

  /// The sum of those powers.
  [[nodiscard]] double total() const { return sums_.back(); }
  [[nodiscard]] double largest_squared_length() const { return largest_; }

 private:
  const std::vector<Vector>& directions_;
  std::vector<double> sums_;
  double largest_ = 0;
  ScalarStream random_;
};

/// The loadings of the same fields on a standard normal vector, if ξ has this covariance. It reads
/// the lower triangle.
Matrix loadings_under(const Matrix& loadings, Matrix covariance);
/// The covariance with `variance`·u uᵀ added.
Matrix stretched(Matrix covariance, std::span<const double> direction, double variance);

}  // namespace learnsweep
