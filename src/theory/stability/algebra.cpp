#include "theory/stability/algebra.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

namespace learnsweep::stability {
namespace {

Eigen::MatrixXd to_eigen(MatrixView view) {
  using Index = Eigen::Index;
  return Eigen::Map<const Eigen::MatrixXd, 0, Eigen::OuterStride<>>(
      view.data, static_cast<Index>(view.rows), static_cast<Index>(view.columns),
      Eigen::OuterStride<>(static_cast<Index>(padded(view.rows))));
}

Matrix from_eigen(const Eigen::MatrixXd& from) {
  Matrix matrix(from.rows(), from.cols());
  for (Eigen::Index j = 0; j < from.cols(); ++j)
    std::copy_n(from.col(j).data(), from.rows(), matrix.column(j).begin());
  return matrix;
}

}  // namespace

RowSpace::RowSpace(const Matrix& rows, double least, std::size_t most_rows)
    : basis_(Matrix::scaled_identity(rows.columns(), 1)), triangle_(0, 0) {
  most_rows = std::min({most_rows, rows.rows(), rows.columns()});
  if (most_rows == 0) return;
  const Eigen::MatrixXd columns = to_eigen(rows.view()).transpose();
  const Eigen::ColPivHouseholderQR<Eigen::MatrixXd> factors(columns);
  basis_ = from_eigen(factors.householderQ());
  triangle_ = from_eigen(factors.matrixQR());
  while (rank() < most_rows && std::abs(triangle_(rank(), rank())) > least)
    chosen_.push_back(factors.colsPermutation().indices()(std::ssize(chosen_)));
}

std::vector<double> RowSpace::solve(std::span<const double> products) const {
  std::vector<double> along(rank());
  std::vector<double> solution(basis_.rows());
  for (std::size_t k = 0; k < rank(); ++k) {
    along[k] = products[chosen_[k]];
    for (std::size_t j = 0; j < k; ++j) along[k] -= triangle_(j, k) * along[j];
    along[k] /= triangle_(k, k);
    for (std::size_t i = 0; i < solution.size(); ++i) solution[i] += along[k] * basis_(i, k);
  }
  return solution;
}

std::vector<std::complex<double>> eigenvalues_within(const Matrix& matrix, MatrixView basis) {
  if (basis.columns == 0) return {};
  const Eigen::MatrixXd right = to_eigen(basis);
  const Eigen::MatrixXd left = right.transpose();
  const Eigen::MatrixXd square = to_eigen(matrix.view()).topRows(right.rows());
  const Eigen::MatrixXd image = square * right;
  const Eigen::MatrixXd within = left * image;
  if (!within.allFinite()) return {NAN};
  const Eigen::EigenSolver<Eigen::MatrixXd> solver(within, false);
  if (solver.info() != Eigen::Success) return {NAN};
  return {solver.eigenvalues().begin(), solver.eigenvalues().end()};
}

}  // namespace learnsweep::stability
