#pragma once

#include <cmath>
#include <numbers>

namespace learnsweep {

inline constexpr double kInverseSqrtTwoPi = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
inline constexpr double kLogSqrtTwoPi = 0.9189385332046727;

/// φ(x)
inline double normal_density(double x) {
  return kInverseSqrtTwoPi * std::exp(-0.5 * x * x);
}

/// Φ(x)
inline double normal_cdf(double x) {
  return 0.5 * std::erfc(-x / std::numbers::sqrt2);
}

/// The same for a learner's step, since the C library's erfc differs between x86 and ARM.
double portable_normal_cdf(double x);

/// ln Φ(x), accurate far below the range of Φ itself.
double log_normal_cdf(double x);

}  // namespace learnsweep
