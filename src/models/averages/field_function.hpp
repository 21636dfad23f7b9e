#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "formula/graph.hpp"
#include "learnsweep/models/examples.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

/// Something to average over a fresh example: a function of the teachers' fields, the students'
/// fields and the label's noise.
struct FieldFunction {
  /// `along` holds the fields, in that order.
  std::function<void(const LaneExample& example, Lanes& values)> values;
  /// The time of one of those values, on the reference machine.
  double nanoseconds = 1;
  /// Its average over the noise alone. Null unless `values` reads the noise.
  std::function<double(std::span<const double> fields)> noise_mean;
  /// Its average for the fields `loadings`·ξ, with standard normal ξ and a lower triangle of
  /// loadings. Null unless it has a formula or a series for that, and is never negative.
  std::function<double(const Matrix& loadings)> closed_form;
  /// Whether that is faster than a few hundred values, and serves at any variance.
  bool is_cheap = false;

  /// Whether it is a polynomial of degree 2 at most, which sees only the fields' covariance.
  bool is_low_polynomial = false;
  bool jumps = false;
  bool may_be_negative = false;
  /// Whether it is `sign_error`.
  bool compares_signs = false;
};

/// |sign h − sign b|/2, for one teacher and one student.
FieldFunction sign_error();
/// Of a formula whose first `fields` variables are the fields, and whose next is a standard normal
/// noise.
FieldFunction formula_function(const formula::Graph& graph, formula::Id root, std::size_t fields);

/// A value, or NaN with the reason.
struct Average {
  double value = NAN;
  const char* reason = "its average over the inputs does not converge";
};

}  // namespace learnsweep
