#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <gtest/gtest.h>

namespace learnsweep::test {

/// A correct program misses by this many standard errors in 7 comparisons of a million.
inline constexpr double kSigmas = 4.5;

struct Measured {
  double value;
  double error;
};

inline Measured mean_of(std::span<const double> sample) {
  const auto count = static_cast<double>(sample.size());
  double sum = 0;
  for (const double x : sample) sum += x;
  double squares = 0;
  for (const double x : sample) squares += (x - sum / count) * (x - sum / count);
  return {sum / count, std::sqrt(squares / (count - 1) / count)};
}

inline Measured mean_square_about(std::span<const double> sample, double centre) {
  std::vector<double> squares;
  squares.reserve(sample.size());
  for (const double x : sample) squares.push_back((x - centre) * (x - centre));
  return mean_of(squares);
}

inline Measured variance_of(std::span<const double> sample) {
  const auto count = static_cast<double>(sample.size());
  const auto [value, error] = mean_square_about(sample, mean_of(sample).value);
  return {value * count / (count - 1), error};
}

/// `allowance` is for a known systematic difference, such as a term in 1/N.
inline ::testing::AssertionResult agrees(const Measured& measured, double expected,
                                         double allowance = 0) {
  if (std::abs(measured.value - expected) <= kSigmas * measured.error + allowance) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << measured.value << " +- " << measured.error << " is not " << expected;
}

/// The Kolmogorov–Smirnov distance times √n, for the effective n of two samples.
inline double scaled_ks_distance(std::vector<double> first, std::vector<double> second) {
  std::ranges::sort(first);
  std::ranges::sort(second);
  const auto m = static_cast<double>(first.size());
  const auto n = static_cast<double>(second.size());
  double distance = 0;
  for (std::size_t i = 0, j = 0; i < first.size() && j < second.size();) {
    // Atoms of the distribution differ between the engines by rounding.
    const double least = std::min(first[i], second[j]);
    const double edge = least + 1e-9 * (1 + std::abs(least));
    while (i < first.size() && first[i] <= edge) ++i;
    while (j < second.size() && second[j] <= edge) ++j;
    distance =
        std::max(distance, std::abs(static_cast<double>(i) / m - static_cast<double>(j) / n));
  }
  return distance * std::sqrt(m * n / (m + n));
}

/// Exceeded by chance once in 100,000 times.
inline constexpr double kKsLimit = 2.47;

/// Compares the distribution functions, the means and the variances.
inline ::testing::AssertionResult same_distribution(const std::vector<double>& first,
                                                    const std::vector<double>& second) {
  if (const double distance = scaled_ks_distance(first, second); !(distance < kKsLimit)) {
    return ::testing::AssertionFailure() << "the scaled KS distance is " << distance;
  }
  for (const auto moment : {mean_of, variance_of}) {
    const Measured a = moment(first);
    const Measured b = moment(second);
    auto result = agrees({a.value, std::hypot(a.error, b.error)}, b.value, 1e-12);
    if (!result) return result << (moment == mean_of ? " (mean)" : " (variance)");
  }
  return ::testing::AssertionSuccess();
}

}  // namespace learnsweep::test
