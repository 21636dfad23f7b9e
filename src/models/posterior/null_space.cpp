#include "models/posterior/null_space.hpp"

#include <cmath>

#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep {

NullSpace::NullSpace(Matrix gram) {
  const std::size_t size = gram.rows();
  std::vector<double> lengths(size);
  for (std::size_t i = 0; i < size; ++i) lengths[i] = gram(i, i) > 0 ? std::sqrt(gram(i, i)) : 1;
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = j; i < size; ++i) gram(i, j) /= lengths[i] * lengths[j];
  }
  // The root's columns are then the eigenvectors, with squared lengths of 1 + the eigenvalue.
  gram.add_to_diagonal(1);
  const Matrix root = semidefinite_root(gram, 0);
  const double rounding = 1e-13 + 1e-15 * static_cast<double>(size);
  for (std::size_t j = 0; j < size; ++j) {
    if (!(std::abs(dot(root.column(j), root.column(j)) - 1) <= rounding)) continue;
    Vector& direction = directions_.emplace_back(padded(size));
    Vector& dual = duals_.emplace_back(padded(size));
    for (std::size_t i = 0; i < size; ++i) {
      direction[i] = root(i, j) / lengths[i];
      dual[i] = root(i, j) * lengths[i];
    }
  }
}

void NullSpace::stiffen(Matrix& curvature, double typical) const {
  for (const Vector& dual : duals_) {
    for (std::size_t j = 0; j < curvature.columns(); ++j)
      scale_and_add(1, curvature.column(j), typical * dual[j], dual);
  }
}

void NullSpace::confine(Vector& step) const {
  for (std::size_t i = 0; i < duals_.size(); ++i)
    scale_and_add(1, step, -dot(duals_[i], step), directions_[i]);
}

void NullSpace::shorten(Vector& weights) const {
  std::vector<Vector> basis;
  const auto take_basis_from = [&](Vector& vector) {
    // The second pass removes the rounding of the first.
    for (int pass = 0; pass < 2; ++pass) {
      for (const Vector& unit : basis) scale_and_add(1, vector, -dot(unit, vector), unit);
    }
  };
  for (Vector direction : directions_) {
    take_basis_from(direction);
    scale(direction, 1 / std::sqrt(dot(direction, direction)));
    basis.push_back(std::move(direction));
  }
  take_basis_from(weights);
}

}  // namespace learnsweep
