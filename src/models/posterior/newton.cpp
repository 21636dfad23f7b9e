#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/posterior/expansion.hpp"
#include "models/posterior/null_space.hpp"
#include "models/posterior/offline.hpp"
#include "models/posterior/quasi_newton.hpp"

namespace learnsweep {
namespace {

constexpr int kMaxIterations = 300;
/// A step this short against the weights is the last. The error after it is about its square.
constexpr double kLastStep = 1e-7;
constexpr double kSingularPivot = 1e-13;
/// Rounding can lift a singular matrix's pivots far above that, but not above this.
constexpr double kDoubtfulPivot = 1e-5;

/// A positive definite stand-in for the curvature, unless that is singular.
Cholesky uphill_curvature(const OfflineProblem& problem, const Expansion& at,
                          const NullSpace& idle) {
  double typical = 0;
  for (const double curvature : at.curvatures)
    typical += std::abs(curvature) / static_cast<double>(at.curvatures.size());
  const auto factorised = [&](std::span<const double> curvatures) {
    Matrix matrix = curvature_matrix(problem, curvatures);
    idle.stiffen(matrix, typical);
    return Cholesky(std::move(matrix));
  };
  Cholesky factor = factorised(at.curvatures);
  // Flips make some examples convex. Leaving out more and more of that gives a direction uphill.
  if (std::ranges::any_of(at.curvatures, [](double curvature) { return curvature < 0; })) {
    for (const double kept : {0.9, 0.6, 0.0}) {
      if (factor.smallest_pivot() > kSingularPivot) break;
      std::vector<double> curvatures = at.curvatures;
      for (double& curvature : curvatures) curvature *= curvature < 0 ? kept : 1;
      factor = factorised(curvatures);
    }
  }
  return factor;
}

}  // namespace

Vector posterior_mode(const OfflineProblem& problem) {
  const bool has_prior = problem.prior_precision > 0;
  if (!has_prior && problem.examples.count() < problem.examples.size())
    throw NoEstimate{"there are fewer examples than weights"};
  std::optional<Expansion> at = expand(problem, problem.prior_mean);
  if (suits_quasi_newton(problem) && climb_by_gradients(problem, *at))
    return std::move(at->weights);
  NullSpace idle;
  for (int iteration = 0; at && iteration < kMaxIterations; ++iteration) {
    // Then longer weights are always likelier.
    if (!has_prior && problem.model.classifies() && at->separates)
      throw NoEstimate{"the examples can be separated, so that the likelihood has no maximum"};
    Cholesky factor = uphill_curvature(problem, *at, idle);
    if (iteration == 0 && !has_prior && factor.smallest_pivot() < kDoubtfulPivot) {
      idle = NullSpace(curvature_matrix(problem, std::vector(at->curvatures.size(), 1.0)));
      if (!idle.empty()) factor = uphill_curvature(problem, *at, idle);
    }
    if (factor.smallest_pivot() <= (has_prior ? 0 : kSingularPivot))
      throw NoEstimate{"the likelihood is flat, or rises for ever, in some direction"};
    Vector step = at->gradient;
    factor.solve(step);
    idle.confine(step);
    if (relative_length(problem, *at, step) <= kLastStep) {
      scale_and_add(1, at->weights, 1, step);
      idle.shorten(at->weights);
      return std::move(at->weights);
    }
    at = line_search(problem, *at, step);
  }
  throw NoEstimate{"Newton's method does not converge"};
}

Belief gaussian_posterior(const OfflineProblem& problem) {
  Expansion at = expand(problem, problem.prior_mean);
  const Cholesky factor(curvature_matrix(problem, at.curvatures));
  if (!factor.positive()) throw NoEstimate{"rounding makes the posterior singular"};
  factor.solve(at.gradient);
  scale_and_add(1, at.weights, 1, at.gradient);
  return {std::move(at.weights), factor.inverse()};
}

}  // namespace learnsweep
