#pragma once

#include <complex>
#include <cstddef>
#include <span>
#include <vector>

#include "numerics/matrix.hpp"

namespace learnsweep::stability {

/// The independent rows of a matrix, from a QR decomposition with pivots.
class RowSpace {
 public:
  /// A row counts if its part across the others is longer than `least`. At most `most_rows` do.
  RowSpace(const Matrix& rows, double least, std::size_t most_rows);

  [[nodiscard]] std::size_t rank() const { return chosen_.size(); }
  /// The shortest x whose products with those rows are their entries in `products`.
  [[nodiscard]] std::vector<double> solve(std::span<const double> products) const;
  /// Orthonormal columns, perpendicular to those rows.
  [[nodiscard]] MatrixView null_space() const {
    return basis_.view(rank(), basis_.columns() - rank());
  }

 private:
  Matrix basis_;
  Matrix triangle_;
  std::vector<std::size_t> chosen_;
};

/// Those of BᵀAB, where A is the top square of `matrix` and B the `basis`. NaN if they are not
/// found.
std::vector<std::complex<double>> eigenvalues_within(const Matrix& matrix, MatrixView basis);

}  // namespace learnsweep::stability
