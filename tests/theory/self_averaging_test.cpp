// The claims and counter-examples of Reents and Urbanczik, by simulation.
#include <cmath>

#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {
namespace {

const Point kRule{{"task", "perceptron"}, {"learner", "perceptron"}};

void expect_distance_from_flow(double size, std::size_t replicas) {
  const Experiment experiment(kRule.with("N", size), {1}, replicas);
  for (const std::string name : {"q", "r", "eg"}) {
    const Measured distance =
        mean_square_about(experiment.sample(name, 0), experiment.theory(name, 0));
    const double predicted = experiment.theory("var_" + name, 0) / size;
    EXPECT_TRUE(agrees(distance, predicted, 3 * predicted / size)) << name << " at N = " << size;
  }
}

TEST(SelfAveraging, DistanceFromTheFlowFallsAsOneOverN) {
  for (const double size : {1e2, 1e3, 1e4}) expect_distance_from_flow(size, 16384);
}

TEST(SlowSelfAveraging, DistanceFromTheFlowFallsAsOneOverN) {
  expect_distance_from_flow(1e5, 16384);
  expect_distance_from_flow(1e6, 4096);
}

TEST(SelfAveraging, HeavyTailsRaiseTheVarianceFarAboveThePrediction) {
  const Experiment heavy(changed(kRule, {{"N", 200.0}, {"inputs", "student-t"}, {"dof", 2.5}}), {1},
                         2000);
  const Experiment gaussian(kRule.with("N", 200.0), {1}, 0);
  EXPECT_GT(200 * variance_of(heavy.sample("q", 0)).value, 5 * gaussian.theory("var_q", 0));
  EXPECT_TRUE(std::isnan(heavy.theory("var_q", 0)));
}

TEST(SelfAveraging, TheWalkFromTwoDivergesNearAlphaOne) {
  for (const std::string engine : {"full", "reduced"}) {
    const Experiment walk({{"task", "walk"}, {"N", 2000.0}, {"q0", 2.0}, {"engine", engine}},
                          {0.6, 1.7, 2}, 32);
    EXPECT_EQ(walk.count(Status::diverged), 32);
    EXPECT_LT(std::ranges::max(walk.sample("q", 0)), 10);
    EXPECT_TRUE(std::isinf(std::ranges::min(walk.sample("q", 1))));
  }
}

TEST(SelfAveraging, AConfinedWalkFreezes) {
  const Experiment walk({{"task", "walk"}, {"N", 2000.0}, {"q0", 2.0}, {"confine", 5.0}}, {2, 3},
                        32);
  EXPECT_EQ(walk.sample("q", 0), walk.sample("q", 1));
  EXPECT_GT(std::ranges::min(walk.sample("q", 0)), 5);
  EXPECT_LT(std::ranges::max(walk.sample("q", 0)), 5.1);
}

TEST(SelfAveraging, AnAtomOnTheTeacherSplitsTheRunsForEver) {
  constexpr std::size_t kReplicas = 400;
  for (const std::string engine : {"full", "reduced"}) {
    for (const double size : {50.0, 400.0}) {
      const Experiment mixed(changed(kRule, {{"N", size},
                                             {"inputs", "mixed"},
                                             {"atom", "teacher"},
                                             {"q0", 0.0},
                                             {"engine", engine}}),
                             {0.2, 4}, kReplicas);
      const auto perfect = std::ranges::count(mixed.sample("eg", 1), 0.0);
      EXPECT_EQ(perfect, std::ranges::count(mixed.sample("eg", 0), 0.0));
      EXPECT_TRUE(
          agrees({static_cast<double>(perfect), std::sqrt(kReplicas / 4.0)}, kReplicas / 2.0));
      // Two equal groups, at 0 and at the flow.
      EXPECT_TRUE(agrees(variance_of(mixed.sample("eg", 1)), std::pow(mixed.theory("eg", 1) / 2, 2),
                         0.1 / size));
    }
  }
}

}  // namespace
}  // namespace learnsweep::test
