#include "learnsweep/numerics/ode.hpp"

#include <array>
#include <cmath>
#include <limits>

#include <gmock/gmock.h>

namespace learnsweep::test {
namespace {

OdeProblem scalar_problem(double start, double (*rate)(double)) {
  return {[rate](double, std::span<const double> y, std::span<double> out) { out[0] = rate(y[0]); },
          {start}};
}

TEST(Ode, ValuesDoNotDependOnTheOtherTimes) {
  const OdeProblem decay = scalar_problem(1, [](double y) { return -y; });
  const auto many = solve_ode(decay, std::array{0.0, 0.1, 2.0, 2.0, 9.0});
  EXPECT_NEAR(many[2][0], std::exp(-2), 1e-8);
  EXPECT_EQ(many[3], solve_ode(decay, std::array{2.0})[0]);
}

TEST(Ode, EndsAtABlowUp) {
  const auto solution =
      solve_ode(scalar_problem(1, [](double y) { return y * y; }), std::array{0.5, 1.5});
  ASSERT_EQ(solution.size(), 1);
  EXPECT_NEAR(solution[0][0], 2, 1e-7);
}

TEST(Ode, ReachesAnyTimeOnceAtRest) {
  const auto solution =
      solve_ode(scalar_problem(0, [](double y) { return 1 - y; }), std::array{1e12});
  ASSERT_EQ(solution.size(), 1);
  EXPECT_NEAR(solution[0][0], 1, 1e-7);
}

/// The first component settles at once, and keeps an explicit method's steps short.
template <class Rate>
OdeProblem beside_a_fast_mode(double start, Rate rate) {
  return {[rate](double time, std::span<const double> y, std::span<double> out) {
            out[0] = 1 - y[0];
            out[1] = rate(time, y[1]);
          },
          {0, start}};
}

TEST(Ode, WakesFromRestWhenTheRateChangesLate) {
  for (const double change : {20'000.0, 23'456.0, 777'777.0}) {
    const auto switched = beside_a_fast_mode(
        0, [change](double time, double y) { return time < change ? 0 : 1e-3 * (1 - y); });
    const auto solution = solve_ode(switched, std::array{change - 1, change + 1000, 1e9});
    ASSERT_EQ(solution.size(), 3);
    EXPECT_NEAR(solution[0][1], 0, 1e-9);
    EXPECT_NEAR(solution[1][1], -std::expm1(-1), 1e-7);
    EXPECT_NEAR(solution[2][1], 1, 1e-7);
    EXPECT_EQ(solution[1], solve_ode(switched, std::array{change + 1000})[0]);
  }
}

TEST(Ode, MeetsAShortEpisodeBetweenDeclaredJumps) {
  auto pulse = beside_a_fast_mode(
      0, [](double time, double) { return time > 1e8 && time < 1e8 + 2 ? 1.0 : 0.0; });
  pulse.jumps = {1e8, 1e8 + 2};
  const auto solution = solve_ode(pulse, std::array{1e8, 1e8 + 0.5, 1e10});
  ASSERT_EQ(solution.size(), 3);
  EXPECT_NEAR(solution[0][1], 0, 1e-7);
  EXPECT_NEAR(solution[1][1], 0.5, 1e-7);
  EXPECT_NEAR(solution[2][1], 2, 1e-7);
}

TEST(Ode, FollowsADriftTooSlowToNoticeInFewSteps) {
  int evaluations = 0;
  const auto creeping = beside_a_fast_mode(1, [&evaluations](double, double y) {
    ++evaluations;
    return -1e-12 * y;
  });
  const auto solution = solve_ode(creeping, std::array{1e12});
  ASSERT_EQ(solution.size(), 1);
  EXPECT_NEAR(solution[0][1], std::exp(-1), 1e-7);
  EXPECT_LT(evaluations, 10'000);
}

TEST(Ode, LeavesAnUnstablePointFromFarBelowTheTolerance) {
  const auto logistic =
      beside_a_fast_mode(1e-30, [](double, double y) { return 1e-3 * y * (1 - y); });
  const auto solution = solve_ode(logistic, std::array{1e3 * std::log(1e30), 1e9});
  ASSERT_EQ(solution.size(), 2);
  EXPECT_NEAR(solution[0][1], 0.5, 1e-5);
  EXPECT_NEAR(solution[1][1], 1, 1e-7);
}

TEST(Ode, SaysWhyItEnds) {
  const auto end_of = [](const OdeProblem& problem) {
    OdeSolver solver(problem);
    EXPECT_FALSE(solver.reach(1e9));
    return solver.end();
  };
  EXPECT_EQ(end_of(scalar_problem(1, [](double y) { return y * y; })), OdeEnd::blown_up);
  EXPECT_EQ(end_of(scalar_problem(1, [](double y) { return y; })), OdeEnd::blown_up);
  EXPECT_EQ(end_of(scalar_problem(
                1, [](double y) { return y < 2 ? 1 : std::numeric_limits<double>::quiet_NaN(); })),
            OdeEnd::undefined);
  EXPECT_EQ(end_of(beside_a_fast_mode(0, [](double time, double) { return std::cos(time); })),
            OdeEnd::exhausted);
}

}  // namespace
}  // namespace learnsweep::test
