#include "numerics/matrix.hpp"

#include <algorithm>
#include <cmath>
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
