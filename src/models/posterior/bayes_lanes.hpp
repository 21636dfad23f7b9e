#pragma once

#include <memory>

#include "models/core/lane_vectors.hpp"
#include "models/posterior/belief.hpp"
#include "models/posterior/likelihood_process.hpp"

namespace learnsweep {

using GainRule = Gain (*)(const Likelihood& model, double label, double field, double variance);

/// The gain of `bayes`, for a likelihood that is lanewise. It saves the logarithm of the evidence.
Gain sloped_gain(const Likelihood& model, double label, double field, double variance);

/// The steps between checks that C is positive definite, which then cost about 1% of the time.
inline std::size_t positivity_interval(std::size_t size) {
  const std::size_t batch = Belief::batch_size(size);
  return batch * (32 * size / batch + 1);
}

std::shared_ptr<LaneVectors> bayes_in_lanes(const LikelihoodProcess& process, GainRule rule);

}  // namespace learnsweep
