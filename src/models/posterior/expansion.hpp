#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/posterior/offline.hpp"

namespace learnsweep {

/// The log-posterior and its derivatives at some weights.
struct Expansion {
  Vector weights;
  Vector gradient;
  std::vector<double> curvatures;  ///< −g2 of each example
  double value = 0;
  bool separates = true;  ///< every label has the sign of its field
};

/// In one pass over the examples.
Expansion expand(const OfflineProblem& problem, Vector weights);

/// The lower triangle of minus the Hessian, if the examples have these curvatures.
Matrix curvature_matrix(const OfflineProblem& problem, std::span<const double> curvatures);

/// Halves the step until it leads uphill, to within the rounding of the sum.
std::optional<Expansion> line_search(const OfflineProblem& problem, const Expansion& from,
                                     const Vector& step);

/// Of a step, against the weights and the likelihood's width.
double relative_length(const OfflineProblem& problem, const Expansion& from, const Vector& step);

}  // namespace learnsweep
