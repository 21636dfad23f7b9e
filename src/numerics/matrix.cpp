#include "numerics/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <Eigen/Eigenvalues>

#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep {
namespace {

using Writable = Eigen::Map<Eigen::MatrixXd, Eigen::Unaligned, Eigen::OuterStride<>>;
using Readable = Eigen::Map<const Eigen::MatrixXd, Eigen::Unaligned, Eigen::OuterStride<>>;

/// Eigen cuts products into blocks by the cache sizes, so the bits would differ between nodes.
[[maybe_unused]] const bool kCachesPinned = []() noexcept {
  constexpr std::ptrdiff_t kKibibyte = 1024;
  Eigen::setCpuCacheSizes(32 * kKibibyte, 512 * kKibibyte, 8192 * kKibibyte);
  return true;
}();

Eigen::Index signed_size(std::size_t size) {
  return static_cast<Eigen::Index>(size);
}

Writable write(Matrix& matrix) {
  return {matrix.data(), signed_size(matrix.rows()), signed_size(matrix.columns()),
          Eigen::OuterStride<>(signed_size(padded(matrix.rows())))};
}

Readable read(MatrixView view) {
  return {view.data, signed_size(view.rows), signed_size(view.columns),
          Eigen::OuterStride<>(signed_size(padded(view.rows)))};
}

/// The rows and then one of ones, in the basis of the tridiagonal matrix. It frees `rows`.
Matrix reflected_with_ones(const Eigen::Tridiagonalization<Eigen::MatrixXd>& reduced,
                           Matrix& rows) {
  const std::size_t count = rows.rows();
  const std::size_t size = rows.columns();
  Eigen::MatrixXd columns = Eigen::MatrixXd::Ones(signed_size(size), signed_size(count + 1));
  columns.leftCols(signed_size(count)) = read(rows.view()).transpose();
  rows = Matrix(0, 0);
  columns.applyOnTheLeft(reduced.matrixQ().adjoint());
  Matrix reflected(count + 1, size);
  write(reflected) = columns.transpose();
  return reflected;
}

/// One implicit QR step with Wilkinson's shift, on the block from `first` to `last` of a
/// tridiagonal matrix. Eigen's own can turn only a square matrix along with it.
void shifted_qr_step(Vector& diagonal, Vector& beside, std::size_t first, std::size_t last,
                     Matrix& rows) {
  const double gap = (diagonal[last - 1] - diagonal[last]) / 2;
  const double corner = beside[last - 1];
  double lead = diagonal[first] - diagonal[last] +
                corner * corner / (gap + std::copysign(std::hypot(gap, corner), gap));
  double bulge = beside[first];
  for (std::size_t k = first; k < last; ++k) {
    const double length = std::sqrt(lead * lead + bulge * bulge);
    const double c = length > 0 ? lead / length : 1;
    const double s = length > 0 ? bulge / length : 0;
    if (k > first) beside[k - 1] = length;
    const double spread = diagonal[k + 1] - diagonal[k];
    const double passed = s * (s * spread + 2 * c * beside[k]);
    diagonal[k] += passed;
    diagonal[k + 1] -= passed;
    lead = beside[k] = c * s * spread + (c * c - s * s) * beside[k];
    if (k + 1 < last) {
      bulge = s * beside[k + 1];
      beside[k + 1] *= c;
    }
    const std::span left = rows.column(k);
    const std::span right = rows.column(k + 1);
    for (std::size_t i = 0; i < rows.rows(); ++i)
      left[i] = c * left[i] + s * std::exchange(right[i], c * right[i] - s * left[i]);
  }
}

}  // namespace

Matrix Matrix::scaled_identity(std::size_t size, double diagonal) {
  Matrix matrix(size, size);
  matrix.add_to_diagonal(diagonal);
  return matrix;
}

double Matrix::bytes(double rows, double columns) {
  return std::ceil(rows / kPadding) * kPadding * columns * sizeof(double);
}

void Matrix::add_to_diagonal(double value) {
  for (std::size_t i = 0; i < rows_; ++i) (*this)(i, i) += value;
}

void Matrix::mirror() {
  for (std::size_t j = 0; j < columns_; ++j) {
    for (std::size_t i = 0; i < j; ++i) (*this)(i, j) = (*this)(j, i);
  }
}

double Matrix::trace() const {
  double sum = 0;
  for (std::size_t i = 0; i < rows_; ++i) sum += (*this)(i, i);
  return sum;
}

double Matrix::gram(std::size_t i, std::size_t j) const {
  double sum = 0;
  for (std::size_t c = 0; c < columns_; ++c) sum += (*this)(i, c) * (*this)(j, c);
  return sum;
}

std::vector<double> Matrix::by_rows() const {
  std::vector<double> values(rows_ * columns_);
  for (std::size_t n = 0; n < values.size(); ++n) values[n] = (*this)(n / columns_, n % columns_);
  return values;
}

std::vector<double> Matrix::unpacked() const {
  std::vector<double> values(rows_ * rows_);
  for (std::size_t j = 0; j < rows_; ++j) {
    for (std::size_t i = j; i < rows_; ++i) {
      values[j * rows_ + i] = values[i * rows_ + j] = (*this)(i, j);
    }
  }
  return values;
}

Matrix matrix_product(const Matrix& a, MatrixView x) {
  Matrix product(a.rows(), x.columns);
  write(product).noalias() += read(a.view()) * read(x);
  return product;
}

Matrix symmetric_product(const Matrix& symmetric, MatrixView x) {
  Matrix product(x.rows, x.columns);
  write(product).noalias() += read(symmetric.view()).selfadjointView<Eigen::Lower>() * read(x);
  return product;
}

Matrix inner_products(MatrixView x, MatrixView y) {
  Matrix products(x.columns, y.columns);
  write(products).triangularView<Eigen::Lower>() += read(x).transpose() * read(y);
  return products;
}

void add_outer_products(Matrix& symmetric, MatrixView x, std::span<const double> weights) {
  Matrix weighted(x.rows, x.columns);
  for (std::size_t j = 0; j < x.columns; ++j) {
    scale_and_add(1, weighted.column(j), weights[j], x.column(j));
  }
  write(symmetric).triangularView<Eigen::Lower>() += read(weighted.view()) * read(x).transpose();
}

void divide_by_unit_triangle(Matrix& x, const Matrix& lower) {
  const Readable triangle = read(lower.view());
  triangle.transpose().triangularView<Eigen::UnitUpper>().solveInPlace<Eigen::OnTheRight>(write(x));
}

Matrix semidefinite_root(const Matrix& symmetric, double floor) {
  Matrix root(symmetric.rows(), symmetric.rows());
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(read(symmetric.view()));
  const auto values = solver.eigenvalues().array();
  const Eigen::VectorXd roots = (values <= floor * double(root.rows())).select(0, values).sqrt();
  write(root) = solver.eigenvectors() * roots.asDiagonal();
  return root;
}

Vector diagonalise(Matrix symmetric, Matrix& rows) {
  const std::size_t size = symmetric.rows();
  const Eigen::Tridiagonalization<Eigen::MatrixXd> reduced(read(symmetric.view()));
  symmetric = Matrix(0, 0);
  Matrix turned = reflected_with_ones(reduced, rows);

  Vector diagonal(padded(size));
  Vector beside(size);
  double largest = 0;
  for (std::size_t i = 0; i < size; ++i) {
    diagonal[i] = reduced.diagonal()(signed_size(i));
    if (i + 1 < size) beside[i] = reduced.subDiagonal()(signed_size(i));
    largest = std::max(largest, std::abs(diagonal[i]) + std::abs(beside[i]));
  }
  const auto couples = [&](std::size_t i) {
    return std::abs(beside[i]) > std::numeric_limits<double>::epsilon() * largest;
  };
  for (std::size_t last = size - 1; last > 0;) {
    std::size_t first = last;
    while (first > 0 && couples(first - 1)) --first;
    if (first == last) {
      --last;
    } else {
      shifted_qr_step(diagonal, beside, first, last, turned);
    }
  }

  // Rounding alone could decide the order and the signs. A state that is saved along the axes must
  // mean the same to a program that rounds in another way.
  std::vector<std::size_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t j) { return diagonal[j]; });
  Vector values(padded(size));
  const std::size_t ones = turned.rows() - 1;
  rows = Matrix(ones, size);
  for (std::size_t j = 0; j < size; ++j) {
    values[j] = diagonal[order[j]];
    const double sign = std::copysign(1.0, turned(ones, order[j]));
    for (std::size_t i = 0; i < ones; ++i) rows(i, j) = sign * turned(i, order[j]);
  }
  return values;
}

PrincipalAxes::PrincipalAxes(Matrix covariance)
    : directions_(Matrix::scaled_identity(covariance.rows(), 1)),
      variances_(diagonalise(std::move(covariance), directions_)) {
  for (double& variance : variances_) variance = std::max(variance, 0.0);
}

Vector PrincipalAxes::components_of(std::span<const double> x) const {
  Vector components(variances_.size());
  for (std::size_t j = 0; j < directions_.columns(); ++j)
    components[j] = dot(directions_.column(j), x);
  return components;
}

Vector PrincipalAxes::vector_with(std::span<const double> components) const {
  Vector vector(variances_.size());
  for (std::size_t j = 0; j < directions_.columns(); ++j)
    scale_and_add(1, vector, components[j], directions_.column(j));
  return vector;
}

Cholesky::Cholesky(Matrix symmetric) : factor_(std::move(symmetric)) {
  Writable entries = write(factor_);
  const Eigen::VectorXd diagonal = entries.diagonal();
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> in_place(entries);
  if (in_place.info() != Eigen::Success || !std::isfinite(factor_.trace())) return;
  smallest_pivot_ = 1;
  for (Eigen::Index i = 0; i < diagonal.size(); ++i) {
    smallest_pivot_ = std::min(smallest_pivot_, entries(i, i) * entries(i, i) / diagonal(i));
  }
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (std::size_t i = 0; i < factor_.rows(); ++i) sum += 2 * std::log(factor_(i, i));
  return sum;
}

void Cholesky::solve(std::span<double> x) const {
  const Readable lower = read(factor_.view());
  Eigen::Map<Eigen::VectorXd> vector(x.data(), lower.rows());
  lower.triangularView<Eigen::Lower>().solveInPlace(vector);
  lower.transpose().triangularView<Eigen::Upper>().solveInPlace(vector);
}

Matrix Cholesky::inverse() const {
  // S⁻¹ = L⁻ᵀ L⁻¹. Solving from the right reuses the kernel that the factorisation compiles.
  Matrix root = Matrix::scaled_identity(factor_.rows(), 1);
  const Readable lower = read(factor_.view());
  lower.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(write(root));
  Matrix inverse(root.rows(), root.rows());
  write(inverse).triangularView<Eigen::Lower>() +=
      read(root.view()) * read(root.view()).transpose();
  inverse.mirror();
  return inverse;
}

}  // namespace learnsweep
