#pragma once

#include <functional>
#include <span>
#include <vector>

#include "formula/graph.hpp"
#include "formula/sampled_mean.hpp"
#include "learnsweep/numerics/quadrature.hpp"

namespace learnsweep::formula {

/// Below this, a probability may lie beyond the reach of a quadrature.
inline constexpr double kRemote = 1e-9;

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

/// A formula in which variable i is fields[i], and the next is `label`, if given.
struct NormalTerm {
  double weight;
  Graph graph;
  Id root;
  std::vector<NormalField> fields;
  const Label* label = nullptr;
};

/// The weighted sum of the terms' averages. It is good to about 10⁻⁸ of their parts, and NaN if it
/// does not converge within one WorkBudget. If `mean_effort` says so, or if a formula is 0 but in a
/// remote region, it is a `sampled_mean` with that `aim`.
double gaussian_mean(std::vector<NormalTerm> terms, std::size_t most_nested = 3,
                     double aim = kUsualError);

struct MeanEffort {
  double seconds = 0;  ///< on the reference machine
  /// Some term is no polynomial in over `most_nested` fields.
  bool sampled = false;
};

MeanEffort mean_effort(Graph graph, Id root, std::size_t most_nested = 3);

}  // namespace learnsweep::formula
