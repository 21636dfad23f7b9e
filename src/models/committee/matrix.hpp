#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace learnsweep::committee {

/// A small row-major table with an entry for each pair of units.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns)
      : rows_(rows), columns_(columns), values_(rows * columns) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }

  double& operator()(std::size_t i, std::size_t j) { return values_[i * columns_ + j]; }
  double operator()(std::size_t i, std::size_t j) const { return values_[i * columns_ + j]; }
  std::span<double> row(std::size_t i) { return values().subspan(i * columns_, columns_); }
  [[nodiscard]] std::span<const double> row(std::size_t i) const {
    return values().subspan(i * columns_, columns_);
  }
  std::span<double> values() { return values_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }

  [[nodiscard]] double trace() const {
    double sum = 0;
    for (std::size_t i = 0; i < rows_; ++i) sum += (*this)(i, i);
    return sum;
  }

  /// An entry of A Aᵀ.
  [[nodiscard]] double gram(std::size_t i, std::size_t j) const {
    double sum = 0;
    for (std::size_t c = 0; c < columns_; ++c) sum += (*this)(i, c) * (*this)(j, c);
    return sum;
  }

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<double> values_;
};

}  // namespace learnsweep::committee
