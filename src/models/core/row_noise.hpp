#pragma once

#include <functional>
#include <span>

#include "models/core/row_layout.hpp"

// How one example's chance spreads over the overlaps of students, memories and averages. The inputs
// are isotropic, and a covariance is row-major.

namespace learnsweep {

/// Cholesky's factor, with zero columns for the directions in which the matrix vanishes.
Matrix lower_root(const Matrix& gram);
/// X S⁻¹. Directions in which S vanishes hold no part of a student, and get nothing.
Matrix over_gram(Matrix x, const Matrix& gram);

/// What an example does to the students.
struct ExampleNoise {
  Matrix products;    ///< as RuleFlow::product_covariance gives it
  Matrix with_force;  ///< E[F_k F_l], for l ≤ k
};

/// The covariance of one step's increments, if row i moves by `intake[i]` times its student's F x.
void spread_over_rows(const RowLayout& layout, std::span<const double> at,
                      std::span<const double> intake, const ExampleNoise& noise,
                      std::span<double> covariance);

/// Adds the chance in the turning of teachers that drift at this `rate`.
void add_turning_noise(const RowLayout& layout, std::span<const double> at, double rate,
                       std::span<double> covariance);

/// Turns the covariance of some increments into that of their images under a linear `change`.
void transform_covariance(std::span<double> covariance, std::size_t size,
                          const std::function<void(std::span<double>)>& change);

}  // namespace learnsweep
