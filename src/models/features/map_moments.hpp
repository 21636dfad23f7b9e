#pragma once

#include "models/units/unit_function.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

/// The moments of x_i = g(u_i), for normal u around 0.
struct MapMoments {
  /// From the lower triangle of u's covariance. Throws a Refusal if they cannot be found.
  MapMoments(const UnitFunction& map, Matrix covariance);

  Vector means;
  Vector slopes;  ///< E[x_i u_i]/E[u_i²]
  Matrix second;  ///< the lower triangle of E[x xᵀ]
  double error;   ///< of its entries, at most, as a part of those on the diagonal
};

}  // namespace learnsweep
