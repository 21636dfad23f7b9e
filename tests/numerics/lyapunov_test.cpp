#include "numerics/lyapunov.hpp"

#include <cmath>
#include <functional>

#include <gtest/gtest.h>

namespace learnsweep::test {
namespace {

/// One step on [0, length], with the source that makes `exact` the solution.
LyapunovStep step_towards(const std::function<std::vector<double>(double)>& slope,
                          const std::function<std::vector<double>(double)>& exact,
                          const std::function<std::vector<double>(double)>& exact_rate,
                          double length) {
  std::vector<LyapunovTerms> terms;
  for (const double place : kRadauPlaces) {
    LyapunovTerms now{slope(place * length), exact_rate(place * length)};
    const std::vector<double> s = exact(place * length);
    for (std::size_t n = 0; n < 8; ++n) {
      const std::size_t i = n / 4;
      const std::size_t j = n / 2 % 2;
      const std::size_t k = n % 2;
      now.source[2 * i + j] -=
          now.slope[2 * i + k] * s[2 * k + j] + now.slope[2 * j + k] * s[2 * i + k];
    }
    terms.push_back(now);
  }
  return lyapunov_step(exact(0), terms, length, std::array{1e-12, 1e-12}, 1e-10);
}

TEST(LyapunovStep, StaysWithinItsEstimateHoweverStiffTheSlopeIs) {
  const auto exact = [](double t) {
    return std::vector{std::exp(-t), std::sin(t), std::sin(t), 2 + t * t};
  };
  const auto rate = [](double t) {
    return std::vector{-std::exp(-t), std::cos(t), std::cos(t), 2 * t};
  };
  for (const double stiffness : {0.0, 1.0, 30.0, 1e4, 1e7}) {
    const auto slope = [=](double t) {
      return std::vector{-stiffness * (1 + t), stiffness * t, 0.3, 0.5 - t};
    };
    const LyapunovStep step = step_towards(slope, exact, rate, 0.3);
    const double estimate =
        std::abs(step.error[0]) + std::abs(step.error[1]) + std::abs(step.error[3]);
    EXPECT_LT(estimate, 1e-6) << stiffness;
    for (const double share : {0.1, 0.5, 0.75, 1.0}) {
      for (std::size_t i = 0; i < 4; ++i)
        EXPECT_NEAR(step.solution.at(share)[i], exact(0.3 * share)[i], estimate) << stiffness;
    }
  }
}

TEST(LyapunovStep, DoesNotDampAModeThatGrowsTooFastForIt) {
  const std::vector terms(kRadauPlaces.size(), LyapunovTerms{{100}, {0}});
  EXPECT_TRUE(
      std::isnan(lyapunov_step(std::array{1.0}, terms, 1, std::array{0.0}, 1e-10).error[0]));
  const LyapunovStep step = lyapunov_step(std::array{1.0}, terms, 1e-3, std::array{0.0}, 1e-10);
  EXPECT_NEAR(step.solution.at(1)[0], std::exp(0.2), 1e-10);
}

}  // namespace
}  // namespace learnsweep::test
