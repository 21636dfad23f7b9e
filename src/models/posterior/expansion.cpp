#include "models/posterior/expansion.hpp"

#include <cmath>
#include <utility>

#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep {
namespace {

constexpr int kMaxBacktracks = 50;
constexpr std::size_t kExamplesBetweenInterruptions = 128;

}  // namespace

Expansion expand(const OfflineProblem& problem, Vector weights) {
  Expansion at{.weights = std::move(weights), .gradient = problem.prior_mean};
  scale_and_add(1, at.gradient, -1, at.weights);
  at.value = -problem.prior_precision / 2 * dot(at.gradient, at.gradient);
  scale(at.gradient, problem.prior_precision);
  at.curvatures.resize(problem.examples.count());
  std::size_t seen = 0;
  problem.examples.scan([&](std::size_t index, double label, auto input, auto next) {
    if (seen++ % kExamplesBetweenInterruptions == 0) problem.interruption();
    const double field = dot(at.weights, input);
    const Evidence evidence = problem.model.at(label, field);
    at.value += evidence.log;
    scale_and_add_fetching(1, at.gradient, evidence.g1, input, next.data());
    at.curvatures[index] = -evidence.g2;
    at.separates = at.separates && label * field > 0;
  });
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

double relative_length(const OfflineProblem& problem, const Expansion& from, const Vector& step) {
  const double width = problem.model.width();
  return std::sqrt(dot(step, step) / (dot(from.weights, from.weights) + width * width));
}

}  // namespace learnsweep
