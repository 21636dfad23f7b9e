#pragma once

#include <cmath>
#include <limits>
#include <span>

namespace learnsweep {

/// What is undefined for so few values is NaN.
struct SampleMean {
  explicit SampleMean(std::span<const double> values) {
    if (values.empty()) return;
    const auto count = static_cast<double>(values.size());
    // Summing about one of the values makes the variance of equal values exactly 0.
    double shift = 0;
    for (const double value : values) shift += value - values.front();
    mean = values.front() + shift / count;
    if (values.size() == 1) return;
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    variance = squares / (count - 1);
    error = std::sqrt(variance / count);
  }

  double mean = std::numeric_limits<double>::quiet_NaN();
  double variance = mean;  ///< unbiased
  double error = mean;     ///< the standard error of the mean
};

}  // namespace learnsweep
