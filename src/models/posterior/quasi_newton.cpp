// L-BFGS, whose steps take one pass of order N over each example. It starts from the Hessian's
// diagonal, and pays for one whole Hessian only if its progress shows that to be cheaper.
#include "models/posterior/quasi_newton.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <utility>

#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kFewestWeights = 65;
constexpr std::size_t kRememberedSteps = 40;
/// Progress is judged over so many steps.
constexpr std::size_t kJudgedSteps = 8;
/// A step this short against the weights is the last.
constexpr double kShortestStep = 1e-12;
/// But a flat direction could hide from the steps. The prior's curvature alone must show that the
/// peak is this close.
constexpr double kProvenDistance = 1e-9;
/// The diagonal need not be exact.
constexpr std::size_t kExamplesForDiagonal = 1024;

/// Multiplies a vector by a guess at the inverse curvature.
using Preconditioner = std::function<void(Vector&)>;

/// Improves such a guess by what the latest steps did to the gradient.
class StepMemory {
 public:
  explicit StepMemory(const Preconditioner& guess) : guess_(guess) {}

  void add(const Expansion& from, const Expansion& to) {
    Pair pair{to.weights, from.gradient};
    scale_and_add(1, pair.step, -1, from.weights);
    scale_and_add(1, pair.fall, -1, to.gradient);
    pair.curvature = dot(pair.step, pair.fall);
    if (!(pair.curvature > 0)) return;
    Vector guessed = pair.fall;
    guess_(guessed);
    factor_ = pair.curvature / dot(guessed, pair.fall);
    if (pairs_.size() == kRememberedSteps) pairs_.pop_front();
    pairs_.push_back(std::move(pair));
  }

  [[nodiscard]] Vector step_for(Vector gradient) const {
    std::vector<double> shares(pairs_.size());
    for (std::size_t n = pairs_.size(); n-- > 0;) {
      shares[n] = dot(pairs_[n].step, gradient) / pairs_[n].curvature;
      scale_and_add(1, gradient, -shares[n], pairs_[n].fall);
    }
    guess_(gradient);
    scale(gradient, factor_);
    for (std::size_t n = 0; n < pairs_.size(); ++n) {
      const double excess = dot(pairs_[n].fall, gradient) / pairs_[n].curvature;
      scale_and_add(1, gradient, shares[n] - excess, pairs_[n].step);
    }
    return gradient;
  }

 private:
  struct Pair {
    Vector step;
    Vector fall;  ///< of the gradient
    double curvature = 0;
  };

  const Preconditioner& guess_;
  std::deque<Pair> pairs_;
  double factor_ = 1;
};

/// From the first examples, which come in a random order.
Vector curvature_diagonal(const OfflineProblem& problem, const Expansion& at) {
  Vector sum(at.weights.size());
  std::size_t seen = 0;
  for (std::size_t index = 0; index < problem.examples.batches() && seen < kExamplesForDiagonal;
       ++index) {
    const MatrixView inputs = problem.examples.batch(index).inputs;
    for (std::size_t j = 0; j < inputs.columns; ++j) {
      const std::span x = inputs.column(j);
      const double curvature = at.curvatures[seen++];
      for (std::size_t i = 0; i < x.size(); ++i) sum[i] += curvature * x[i] * x[i];
    }
  }
  const double weight = static_cast<double>(problem.examples.count()) / static_cast<double>(seen);
  for (double& entry : sum) entry = problem.prior_precision + weight * entry;
  return sum;
}

/// The cost of a Hessian with its factor, in passes over the examples.
double passes_for_hessian(const OfflineProblem& problem) {
  const auto size = static_cast<double>(problem.examples.size());
  return size / 16 * (1 + size / 3 / static_cast<double>(problem.examples.count()));
}

/// Gives up once the steps that seem to be left would cost more than a new start from a Hessian.
bool climb(const OfflineProblem& problem, const Preconditioner& guess, Expansion& at) {
  const double patience = passes_for_hessian(problem) + 2 * kJudgedSteps;
  StepMemory memory(guess);
  std::vector<double> shortfalls;  // the least so far, in factors of e
  while (static_cast<double>(shortfalls.size()) < 3 * patience) {
    const Vector step = memory.step_for(at.gradient);
    const double distance = relative_length(problem, at, at.gradient) / problem.prior_precision;
    const double shortfall = std::log(
        std::max(relative_length(problem, at, step) / kShortestStep, distance / kProvenDistance));
    if (shortfall <= 0) {
      scale_and_add(1, at.weights, 1, step);
      return true;
    }
    shortfalls.push_back(shortfalls.empty() ? shortfall : std::min(shortfall, shortfalls.back()));
    if (shortfalls.size() > 3 * kJudgedSteps / 2) {
      const double gained = shortfalls[shortfalls.size() - 1 - kJudgedSteps] - shortfalls.back();
      if (!(shortfalls.back() * kJudgedSteps < patience * gained)) return false;
    }
    std::optional<Expansion> next = line_search(problem, at, step);
    if (!next) return false;
    memory.add(at, *next);
    at = std::move(*next);
  }
  return false;
}

}  // namespace

bool suits_quasi_newton(const OfflineProblem& problem) {
  // Newton's method needs only two steps for a Gaussian.
  const std::size_t fewest = (problem.model.is_gaussian() ? 4 : 1) * kFewestWeights;
  return problem.prior_precision > 0 && problem.model.is_log_concave() &&
         problem.examples.size() >= fewest && problem.examples.count() > 0;
}

bool climb_by_gradients(const OfflineProblem& problem, Expansion& at) {
  const Vector diagonal = curvature_diagonal(problem, at);
  const auto by_diagonal = [&](Vector& vector) {
    for (std::size_t i = 0; i < vector.size(); ++i) vector[i] /= diagonal[i];
  };
  if (climb(problem, by_diagonal, at)) return true;
  const Cholesky factor(curvature_matrix(problem, at.curvatures));
  const auto by_hessian = [&](Vector& vector) { factor.solve(vector); };
  return factor.positive() && climb(problem, by_hessian, at);
}

}  // namespace learnsweep
