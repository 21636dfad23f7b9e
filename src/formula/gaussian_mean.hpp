#pragma once

#include <functional>
#include <span>
#include <vector>

#include "formula/graph.hpp"
#include "formula/sampled_mean.hpp"
#include "learnsweep/numerics/quadrature.hpp"

namespace learnsweep::formula {

/// A variable that is mean + Σ_j loadings[j]·ξ_j, with independent standard normal ξ.
struct NormalField {
  double mean = 0;
  std::vector<double> loadings;
};

/// A further variable, whose law depends on the first field alone.
struct Label {
  std::function<std::vector<Node>(double field)> outcomes;
  /// The distance around a field of 0 over which that law changes.
  double width = 0;
};

/// The average of a formula in which variable i is fields[i], and the next is `label`, if given.
/// It is good to about 10⁻⁸ of its terms, and NaN if it does not converge. If `mean_effort` says
/// so, or if the formula is 0 but in a remote region, it is a `sampled_mean` with that `aim`.
double gaussian_mean(Graph graph, Id root, std::span<const NormalField> fields,
                     const Label* label = nullptr, std::size_t most_nested = 3,
                     double aim = kUsualError);

struct MeanEffort {
  double seconds = 0;  ///< on the reference machine
  /// Some term is no polynomial in over `most_nested` fields.
  bool sampled = false;
};

MeanEffort mean_effort(Graph graph, Id root, std::size_t most_nested = 3);

}  // namespace learnsweep::formula
