#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/posterior/null_space.hpp"
#include "models/posterior/offline.hpp"

namespace learnsweep {
namespace {

constexpr int kMaxIterations = 300;
constexpr int kMaxBacktracks = 50;
/// A step this short against the weights is the last. The error after it is about its square.
constexpr double kLastStep = 1e-7;
constexpr double kSingularPivot = 1e-13;
/// Rounding can lift a singular matrix's pivots far above that, but not above this.
constexpr double kDoubtfulPivot = 1e-5;

/// The log-posterior and its derivatives at some weights.
struct Expansion {
  Vector weights;
  Vector gradient;
  std::vector<double> curvatures;  ///< −g2 of each example
  double value = 0;
  bool separates = true;  ///< every label has the sign of its field
};

Expansion expand(const OfflineProblem& problem, Vector weights) {
  Expansion at{.weights = std::move(weights), .gradient = problem.prior_mean};
  scale_and_add(1, at.gradient, -1, at.weights);
  at.value = -problem.prior_precision / 2 * dot(at.gradient, at.gradient);
  scale(at.gradient, problem.prior_precision);
  at.curvatures.reserve(problem.examples.count());
  for (std::size_t index = 0; index < problem.examples.batches(); ++index) {
    problem.interruption();
    const ExampleStore::Batch batch = problem.examples.batch(index);
    for (std::size_t j = 0; j < batch.labels.size(); ++j) {
      const double field = dot(at.weights, batch.inputs.column(j));
      const Evidence evidence = problem.model.at(batch.labels[j], field);
      at.value += evidence.log;
      scale_and_add(1, at.gradient, evidence.g1, batch.inputs.column(j));
      at.curvatures.push_back(-evidence.g2);
      at.separates = at.separates && batch.labels[j] * field > 0;
    }
  }
  return at;
}

Matrix curvature_matrix(const OfflineProblem& problem, std::span<const double> curvatures) {
  Matrix matrix = Matrix::scaled_identity(problem.examples.size(), problem.prior_precision);
  for (std::size_t index = 0; index < problem.examples.batches(); ++index) {
    problem.interruption();
    const ExampleStore::Batch batch = problem.examples.batch(index);
    add_outer_products(matrix, batch.inputs, curvatures.subspan(batch.first));
  }
  return matrix;
}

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

/// Halves the step until it leads uphill, to within the rounding of the sum.
std::optional<Expansion> line_search(const OfflineProblem& problem, const Expansion& from,
                                     const Vector& step) {
  const double slope = dot(from.gradient, step);
  const double rounding = 1e-12 * std::abs(from.value);
  double length = 1;
  for (int halving = 0; halving < kMaxBacktracks; ++halving, length /= 2) {
    Vector weights = from.weights;
    scale_and_add(1, weights, length, step);
    Expansion trial = expand(problem, std::move(weights));
    if (trial.value >= from.value + 1e-4 * length * slope - rounding) return trial;
  }
  return std::nullopt;
}

}  // namespace

Vector posterior_mode(const OfflineProblem& problem) {
  const bool has_prior = problem.prior_precision > 0;
  if (!has_prior && problem.examples.count() < problem.examples.size())
    throw NoEstimate{"there are fewer examples than weights"};
  std::optional<Expansion> at = expand(problem, problem.prior_mean);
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
    const double squared_scale = dot(at->weights, at->weights) + std::pow(problem.model.width(), 2);
    if (dot(step, step) <= kLastStep * kLastStep * squared_scale) {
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
