#pragma once

#include <vector>

namespace learnsweep {

/// The ensemble mean of q after one number of steps, which sampling may never find.
struct MeanAtStep {
  int step;
  double log10_mean;  ///< NaN where it is too costly to compute
  double log10_lower_bound;
};

/// A Process that also derives from this has its mean shown by `audit`.
class ExactMean {
 public:
  virtual ~ExactMean() = default;
  /// For the first steps. Empty if the mean is not known for this point.
  [[nodiscard]] virtual std::vector<MeanAtStep> exact_mean() const = 0;
};

}  // namespace learnsweep
