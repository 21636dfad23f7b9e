#pragma once

#include <optional>

#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/models/process.hpp"
#include "models/posterior/belief.hpp"
#include "models/posterior/example_store.hpp"

namespace learnsweep {

/// The posterior of Opper's (1), given by all its examples. Every estimate starts afresh, so that
/// none depends on the other recording times.
struct OfflineProblem {
  const ExampleStore& examples;
  const Likelihood& model;
  const Vector& prior_mean;
  double prior_precision;  ///< of each weight; 0 for maximum likelihood
  const Interruption& interruption;
};

/// The three estimators throw this. Only one recording is lost, since the next starts afresh.
struct NoEstimate {
  const char* reason;
};

/// The maximum that Newton's method reaches from the prior's mean, and the shortest one if the
/// features are linearly dependent. Where there is only one, gradients may find it instead.
Vector posterior_mode(const OfflineProblem& problem);

/// The exact posterior for a likelihood that is Gaussian in h.
Belief gaussian_posterior(const OfflineProblem& problem);

/// The fixed point of expectation propagation.
Belief propagated_posterior(const OfflineProblem& problem);

}  // namespace learnsweep
