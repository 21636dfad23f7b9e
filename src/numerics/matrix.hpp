#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "learnsweep/numerics/aligned.hpp"

// Dense linear algebra, with the same bits on every processor. Symmetric and triangular matrices
// are read in their lower triangle alone, and a routine that writes one may spoil the upper.

namespace learnsweep {

/// Consecutive columns of a Matrix.
struct MatrixView {
  const double* data;
  std::size_t rows;
  std::size_t columns;

  [[nodiscard]] std::span<const double> column(std::size_t j) const {
    return {data + j * padded(rows), padded(rows)};
  }
};

/// Column-major. Each column is padded with zeros like a Vector.
class Matrix {
 public:
  Matrix(std::size_t rows, std::size_t columns)
      : rows_(rows), columns_(columns), values_(padded(rows) * columns) {}
  static Matrix scaled_identity(std::size_t size, double diagonal);
  static double bytes(double rows, double columns);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] double* data() { return values_.data(); }

  double& operator()(std::size_t i, std::size_t j) { return values_[j * padded(rows_) + i]; }
  double operator()(std::size_t i, std::size_t j) const { return values_[j * padded(rows_) + i]; }
  [[nodiscard]] std::span<double> column(std::size_t j) {
    return {data() + j * padded(rows_), padded(rows_)};
  }
  [[nodiscard]] std::span<const double> column(std::size_t j) const { return view().column(j); }
  [[nodiscard]] MatrixView view(std::size_t first, std::size_t count) const {
    return {values_.data() + first * padded(rows_), rows_, count};
  }
  [[nodiscard]] MatrixView view() const { return view(0, columns_); }

  void add_to_diagonal(double value);
  /// Copies the lower triangle to the upper.
  void mirror();
  [[nodiscard]] double trace() const;
  /// An entry of A Aᵀ, summed in order.
  [[nodiscard]] double gram(std::size_t i, std::size_t j) const;
  /// The entries row by row, without padding.
  [[nodiscard]] std::vector<double> by_rows() const;
  /// The same for a symmetric matrix, from its lower triangle.
  [[nodiscard]] std::vector<double> unpacked() const;

 private:
  std::size_t rows_;
  std::size_t columns_;
  Vector values_;
};

/// A X
Matrix matrix_product(const Matrix& a, MatrixView x);
/// S X, for a symmetric S.
Matrix symmetric_product(const Matrix& symmetric, MatrixView x);
/// XᵀY, which must be symmetric.
Matrix inner_products(MatrixView x, MatrixView y);
/// S += Σ_j weight_j x_j x_jᵀ
void add_outer_products(Matrix& symmetric, MatrixView x, std::span<const double> weights);
/// X ← X L⁻ᵀ, with L's diagonal taken as 1.
void divide_by_unit_triangle(Matrix& x, const Matrix& lower);

/// A square X with X Xᵀ = S, once the eigenvalues up to `floor` times S's size are taken as 0. Its
/// columns lie along the eigenvectors, from the shortest to the longest.
Matrix semidefinite_root(const Matrix& symmetric, double floor);

/// The eigenvalues of S = U Λ Uᵀ, descending and padded. `rows` becomes its own product with U,
/// whose columns have positive sums. For a few rows that is several times faster than finding U.
Vector diagonalise(Matrix symmetric, Matrix& rows);

/// Of a positive semidefinite matrix.
class PrincipalAxes {
 public:
  explicit PrincipalAxes(Matrix covariance);

  [[nodiscard]] const Vector& variances() const { return variances_; }
  /// U, whose columns are the axes.
  [[nodiscard]] const Matrix& directions() const { return directions_; }
  /// Uᵀx
  [[nodiscard]] Vector components_of(std::span<const double> x) const;
  /// U c
  [[nodiscard]] Vector vector_with(std::span<const double> components) const;

 private:
  Matrix directions_;
  Vector variances_;
};

/// S = L Lᵀ
class Cholesky {
 public:
  explicit Cholesky(Matrix symmetric);

  /// Whether S is positive definite. The other functions need that.
  [[nodiscard]] bool positive() const { return smallest_pivot_ > 0; }
  /// The least L_ii²/S_ii, which is near rounding if S is singular.
  [[nodiscard]] double smallest_pivot() const { return smallest_pivot_; }
  /// L, with zeros above it.
  [[nodiscard]] const Matrix& factor() const { return factor_; }
  [[nodiscard]] double log_determinant() const;
  /// x ← S⁻¹x
  void solve(std::span<double> x) const;
  [[nodiscard]] Matrix inverse() const;

 private:
  Matrix factor_;
  double smallest_pivot_ = 0;
};

}  // namespace learnsweep
