#include <cmath>
#include <numbers>

#include <gmock/gmock.h>

#include "support/both_engines.hpp"

namespace learnsweep::test {
namespace {

double below(double x) {
  return std::erfc(-x / std::numbers::sqrt2) / 2;
}

Point crossed_clusters(const Point& changes) {
  return changed({{"task", "mixture"},
                  {"centres", "xor"},
                  {"signal", 2.0},
                  {"learner", "network"},
                  {"activation", "relu"},
                  {"output_weights", "1 - 2*mod(unit, 2)"},
                  {"K", 2.0},
                  {"eta", 0.3}},
                 changes);
}

TEST(Mixture, HebbFollowsItsClosedForm) {
  const double s = 0.7;
  const std::vector<double> alpha{0.5, 3};
  for (const char* engine : {"reduced", "full"}) {
    const Experiment run({{"task", "mixture"},
                          {"learner", "hebb"},
                          {"signal", s},
                          {"q0", 0.0},
                          {"N", 500.0},
                          {"engine", engine}},
                         alpha, 400);
    for (std::size_t time = 0; time < alpha.size(); ++time) {
      const double r = alpha[time] * s;
      const double q = r * r + alpha[time];
      for (const auto& [name, exact] :
           {std::pair{"r", r}, {"q", q}, {"eg", below(-s * r / std::sqrt(q))}}) {
        EXPECT_NEAR(run.theory(name, time), exact, 1e-5 * exact) << name;
        EXPECT_TRUE(agrees(mean_of(run.sample(name, time)), exact, exact / 500)) << name;
      }
    }
  }
}

TEST(Mixture, AgreesOnBothEngines) {
  expect_same_on_both_engines(
      {{"task", "mixture"}, {"learner", "perceptron"}, {"flip", 0.2}, {"N", 6.0}});
  // This eg is a function of the overlaps, and takes far longer than the run.
  expect_same_on_both_engines(crossed_clusters({{"N", 7.0}, {"flip", 0.1}, {"eta_output", 0.2}}),
                              {"eg"});
}

TEST(Mixture, ANetworkFollowsItsFlow) {
  const Experiment run(
      crossed_clusters({{"N", 1e4}, {"start", "exact"}, {"r0", 0.2}, {"flip", 0.1}}), {3}, 32);
  for (const char* name : {"q", "eg"})
    EXPECT_TRUE(agrees(mean_of(run.sample(name, 0)), run.theory(name, 0), 1e-3)) << name;
}

// No linear rule does better than a half here.
TEST(Mixture, EightUnitsComeCloseToTheBestErrorOnXor) {
  const double best = 2 * below(-std::numbers::sqrt2) * below(std::numbers::sqrt2);
  // A rate that falls to 0 removes the noise of the steps, which otherwise adds to the error.
  const Experiment run(crossed_clusters({{"K", 8.0},
                                         {"N", 200.0},
                                         {"loss", "logistic"},
                                         {"schedule", "1 - alpha/400"},
                                         {"weight_decay", 0.01}}),
                       {400}, 15);
  std::vector<double> errors = run.sample("eg", 0);
  std::ranges::sort(errors);
  EXPECT_GT(errors.front(), best - 1e-3);
  // A run is stuck if all the units of one sign have turned to the same cluster.
  EXPECT_LT(errors[errors.size() / 2], 1.05 * best);
}

}  // namespace
}  // namespace learnsweep::test
