#include "numerics/matrix.hpp"

#include <algorithm>
#include <cmath>

namespace learnsweep {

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

}  // namespace learnsweep
