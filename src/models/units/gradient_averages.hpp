#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/units/ridges.hpp"
#include "numerics/matrix.hpp"

// The averages that gradient descent on the squared error needs. The error is e = Σ_a w_a g_a(u_a)
// + noise·z, over the students and then the teacher's ridges, and unit k's force is e g′(u_k).

namespace learnsweep {

struct UnitFields {
  std::size_t students;
  std::span<const Ridge> ridges;  ///< for their functions and weights
  Matrix covariance;
  double noise;

  [[nodiscard]] std::size_t count() const { return ridges.size(); }
  [[nodiscard]] double weight(std::size_t a) const { return ridges[a].weight; }
};

struct GradientAverages {
  explicit GradientAverages(const UnitFields& fields)
      : slopes(fields.students, fields.count()),
        with_force(fields.students, fields.students),
        with_output(fields.students),
        with_slope(fields.students) {}

  /// E[∂F_k/∂u_a]. By Stein's lemma, E[F_k x] is the sum of these times the units' vectors.
  Matrix slopes;
  Matrix with_force;                ///< E[F_k F_l], for l ≤ k
  std::vector<double> with_output;  ///< E[e g(u_k)]
  std::vector<double> with_slope;   ///< E[F_k], which only the series give
};

GradientAverages linear_averages(const UnitFields& fields);
GradientAverages erf_averages(const UnitFields& fields);
/// A `sketch` serves for derivatives. It is coarse, but its nodes never change abruptly.
enum class Precision : std::uint8_t { sketch, usual, finer };

GradientAverages relu_averages(const UnitFields& fields, Precision precision);
/// For any smooth functions, with any biases. It is exact for polynomials.
GradientAverages series_averages(const UnitFields& fields, Precision precision);

}  // namespace learnsweep
