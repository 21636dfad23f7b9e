#pragma once

#include <cstddef>
#include <limits>
#include <span>

namespace learnsweep {

/// Fewer values cannot show a heavy tail.
inline constexpr std::size_t kFewestJudged = 8;

/// Of finite values. What is undefined for so few of them is NaN.
struct SampleStatistics {
  /// It reorders the values.
  explicit SampleStatistics(std::span<double> values);

  double mean = std::numeric_limits<double>::quiet_NaN();
  double variance = mean;  ///< unbiased
  double error = mean;     ///< the standard error of the mean; NaN with a heavy tail
  double median = mean;
  /// A few values carry the sums, so rarer ones that were not drawn may carry far more.
  bool has_heavy_tail = false;
};

}  // namespace learnsweep
