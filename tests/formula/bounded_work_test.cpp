#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "formula/gaussian_mean.hpp"
#include "formula/partition.hpp"
#include "learnsweep/numerics/special.hpp"

namespace learnsweep::formula {
namespace {

/// Steps and kinks of one standard normal variable, whose mean is known.
struct LongSum {
  LongSum(int terms, unsigned seed, double steepest, bool with_kinks) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> uniform;
    const auto step = [&](double slope, double at) {
      mean += std::copysign(1, slope) * normal_cdf(-at * std::abs(slope) / std::hypot(1, slope));
      const Id value = graph.apply(Op::normal_cdf, graph.scaled(std::abs(slope), beyond(at)));
      root = slope > 0 ? graph.add(root, value) : graph.subtract(root, value);
    };
    for (int term = 0; term < terms; ++term) {
      const double at = 4 * uniform(random) - 2;
      const double slope = std::pow(steepest, uniform(random));
      step(slope, at);
      if (term % 3 == 0) step(-slope, at + 2 / slope);  // a narrow bump, in all
      if (!with_kinks || term % 2 == 0) continue;
      root = graph.add(root, graph.apply(Op::abs, beyond(at)));
      mean += 2 * normal_density(at) + at * (2 * normal_cdf(at) - 1);
    }
  }

  Id beyond(double at) { return graph.subtract(graph.variable(0), graph.constant(at)); }
  [[nodiscard]] double average() const { return gaussian_mean({{1, graph, root, {{0, {1}}}}}); }

  Graph graph;
  Id root = graph.constant(0);
  double mean = 0;
};

TEST(LongFormulas, HaveTheRightMean) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    const LongSum sum(10 + 3 * static_cast<int>(seed), seed, seed % 4 < 2 ? 1e5 : 5, seed % 2 == 0);
    EXPECT_NEAR(sum.average(), sum.mean, 1e-8 * sum.mean) << seed;
  }
}

TEST(LongFormulas, TakeWorkInProportionToTheirLength) {
  const auto work_of = [](int terms) {
    int ticks = 0;
    const std::function<void()> tick = [&] { ++ticks; };
    const InterruptibleAverages counting(tick);
    const LongSum sum(terms, 1, 3, false);
    for (int repeat = 0; repeat < 50; ++repeat) EXPECT_NEAR(sum.average(), sum.mean, 1e-6);
    return ticks;
  };
  EXPECT_LT(work_of(400), 6 * work_of(100));
}

TEST(WorkBudget, EndsASearch) {
  const LongSum sum(100, 1, 3, true);
  WorkBudget budget;
  budget.spend(1e10 - 1e4);
  Partitioner partitioner(sum.graph, sum.root, 1, Variables().set(), &budget);
  EXPECT_THROW(partitioner.normal({std::array{0.0}, std::array{1.0}}), AverageGivenUp);
}

}  // namespace
}  // namespace learnsweep::formula
