// Expectation propagation (Minka 2001; for the perceptron, Opper and Winther 2000). Each example
// stands in the posterior as a site exp(ν h − τ h²/2). In turn each is taken out, and put back by
// the on-line learner's own step. So the first sweep is that learner, and all run as its matrix
// products.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "models/catalog/formulas.hpp"
#include "models/posterior/offline.hpp"

namespace learnsweep {
namespace {

constexpr int kMaxSweeps = 400;
/// The largest mismatch of a site's moments at convergence, in posterior standard deviations.
constexpr double kMismatchTolerance = 1e-6;
constexpr double kLeastShare = 0.1;
/// A posterior this much narrower than the prior is shrinking to nothing, as when no weights fit a
/// model without noise.
constexpr double kCollapsed = 1e-40;

struct Site {
  double precision = 0;  ///< τ
  double shift = 0;      ///< ν
};

/// One pass over the sites.
struct Sweep {
  const Likelihood& model;
  double share;  ///< how much of each change is made
  double mismatch = 0;

  Gain update(Site& site, double label, double field, double variance) {
    const double others = 1 - site.precision * variance;
    // With flips the other sites alone may be no distribution. This one then stays as it is.
    if (!(others > 0)) return {};
    const double cavity_variance = variance / others;
    const double cavity_field = (field - site.shift * variance) / others;
    const Evidence evidence = model.averaged(label, cavity_field, cavity_variance);
    const double narrowing = 1 + cavity_variance * evidence.g2;
    mismatch = std::max(
        {mismatch, std::abs(narrowing / others - 1),
         std::abs(cavity_field + cavity_variance * evidence.g1 - field) / std::sqrt(variance)});

    const Site change{
        share * (-evidence.g2 / narrowing - site.precision),
        share * ((evidence.g1 - cavity_field * evidence.g2) / narrowing - site.shift)};
    site.precision += change.precision;
    site.shift += change.shift;
    const double divisor = 1 + change.precision * variance;
    return {(change.shift - change.precision * field) / divisor, -change.precision / divisor};
  }

  void run(const OfflineProblem& problem, std::vector<Site>& sites, Belief& belief) {
    for (std::size_t index = 0; index < problem.examples.batches(); ++index) {
      problem.interruption();
      const ExampleStore::Batch batch = problem.examples.batch(index);
      belief.absorb(batch.inputs, [&](std::size_t j, double field, double variance) {
        return update(sites[batch.first + j], batch.labels[j], field, variance);
      });
    }
  }
};

Belief iterate(const OfflineProblem& problem) {
  Belief belief(problem.prior_mean,
                Matrix::scaled_identity(problem.examples.size(), 1 / problem.prior_precision));
  std::vector<Site> sites(problem.examples.count());
  double share = 1;
  double previous = std::numeric_limits<double>::infinity();
  for (int number = 0; number < kMaxSweeps; ++number) {
    Sweep sweep{problem.model, share};
    sweep.run(problem, sites, belief);
    if (belief.covariance().trace() * problem.prior_precision < kCollapsed)
      throw NoEstimate{"no weights fit the examples under a model without noise"};
    if (sweep.mismatch < kMismatchTolerance) return belief;
    // Damping tames the oscillations of a likelihood that is not log-concave.
    if (number > 2 && sweep.mismatch > previous) share = std::max(kLeastShare, 0.8 * share);
    previous = sweep.mismatch;
  }
  throw NoEstimate{"expectation propagation finds no fixed point"};
}

}  // namespace

Belief propagated_posterior(const OfflineProblem& problem) {
  try {
    return iterate(problem);
  } catch (const UndefinedFormula&) {
    throw;
  } catch (const Breakdown&) {
    throw NoEstimate{"expectation propagation has lost the posterior's covariance to rounding"};
  }
}

}  // namespace learnsweep
