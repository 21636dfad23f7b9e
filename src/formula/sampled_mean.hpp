#pragma once

#include <vector>

#include "formula/graph.hpp"

namespace learnsweep::formula {

/// Standard errors, as parts of the mean size of what is averaged. An average aims for the first,
/// and is withheld if it stays above the second. So it is good to 0.5%.
inline constexpr double kUsualError = 0.00125;
inline constexpr double kLargestError = 0.002;

/// A formula whose variable i is origin[i] + Σ_j axes[j][i]·ξ_j, with independent standard normal
/// ξ.
struct SampledTerm {
  double weight;
  Graph graph;
  Id root;
  std::vector<double> origin;
  std::vector<std::vector<double>> axes;
};

/// The weighted sum of the terms' averages over quasi-random points, of which it takes as many as
/// it needs. `beside` is the size of further terms. An `aim` below the usual one is followed while
/// that is cheap. NaN if the work allowed is not enough.
double sampled_mean(std::vector<SampledTerm> terms, double aim, double beside = 0);

}  // namespace learnsweep::formula
