#include "models/averages/components.hpp"

#include <algorithm>
#include <cmath>

namespace learnsweep {

ComponentPicker::ComponentPicker(const RealInputs& inputs, int power)
    : directions_(inputs.directions()),
      sums_(inputs.key().size),
      random_(inputs.key(), Purpose::real_inputs, position_of(TestStream::choices)) {
  for (const Vector& direction : directions_) {
    for (std::size_t j = 0; j < sums_.size(); ++j) sums_[j] += direction[j] * direction[j];
  }
  largest_ = std::ranges::max(sums_);
  double sum = 0;
  for (double& square : sums_) square = sum += power == 1 ? square : square * square;
}

ComponentPicker::Pick ComponentPicker::operator()() {
  const auto place = std::ranges::lower_bound(sums_, random_.uniform() * total());
  Pick pick{static_cast<std::size_t>(place - sums_.begin()), {}, 0};
  for (const Vector& direction : directions_) {
    pick.direction.push_back(direction[pick.component]);
    pick.squared_length += pick.direction.back() * pick.direction.back();
  }
  for (double& entry : pick.direction) entry /= std::sqrt(pick.squared_length);
  return pick;
}

// Cholesky's method, written out: the matrices are tiny, and a direction may have no variance.
Matrix loadings_under(const Matrix& loadings, Matrix covariance) {
  const std::size_t count = loadings.rows();
  Matrix& root = covariance;
  for (std::size_t j = 0; j < count; ++j) {
    for (std::size_t i = j; i < count; ++i) {
      double rest = root(i, j);
      for (std::size_t k = 0; k < j; ++k) rest -= root(i, k) * root(j, k);
      root(i, j) = i == j ? std::sqrt(std::max(rest, 0.0)) : root(j, j) > 0 ? rest / root(j, j) : 0;
    }
  }
  Matrix result(count, count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      for (std::size_t k = j; k <= i; ++k) result(i, j) += loadings(i, k) * root(k, j);
    }
  }
  return result;
}

Matrix stretched(Matrix covariance, std::span<const double> direction, double variance) {
  for (std::size_t i = 0; i < direction.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) covariance(i, j) += variance * direction[i] * direction[j];
  }
  return covariance;
}

}  // namespace learnsweep
