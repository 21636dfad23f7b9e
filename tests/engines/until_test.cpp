#include <cmath>
#include <functional>

#include <gmock/gmock.h>

#include "models/networks/tools.hpp"

namespace learnsweep::test {
namespace {

struct Stop {
  Point point;
  std::string until;
  std::string observable;
  std::function<bool(double)> holds;
};

std::vector<Stop> stops() {
  const Point perceptron{{"task", "perceptron"}, {"learner", "perceptron"}, {"N", 100.0}};
  const auto under = [](double limit) { return [limit](double x) { return x < limit; }; };
  const auto over = [](double limit) { return [limit](double x) { return x > limit; }; };
  return {
      {perceptron, "eg < 0.2", "eg", under(0.2)},
      {perceptron.with("engine", "full"), "eg < 0.2", "eg", under(0.2)},
      {changed(perceptron, {{"momentum", 0.5}, {"eta", 0.5}}), "r > 0.8", "r", over(0.8)},
      {changed(perceptron, {{"spectrum", "1/j"}, {"shells", 4.0}}), "eg < 0.2", "eg", under(0.2)},
      {{{"task", "linear"}, {"learner", "sgd"}, {"N", 100.0}}, "eg < 0.02", "eg", under(0.02)},
      {changed(perceptron, {{"learner", "bayes"}}), "eg < 0.17", "eg", under(0.17)},
      {network({{"N", 100.0}}), "R[1,1] > 0.6", "R", over(0.6)},
      {network({{"N", 100.0}}), "eg < 0.05", "eg", under(0.05)}};
}

TEST(Until, StopsWhereASearchOfADenseRecordingDoes) {
  constexpr std::size_t kReplicas = 40;
  std::vector<double> dense(251);
  for (std::size_t i = 0; i < dense.size(); ++i) dense[i] = 0.02 * static_cast<double>(i);
  for (const auto& [point, until, observable, holds] : stops()) {
    SCOPED_TRACE(point.describe() + ", until " + until);
    const Experiment whole(point, dense, kReplicas);
    std::vector<double> expected(kReplicas, NAN);
    for (std::size_t time = dense.size(); time-- > 0;) {
      const std::vector<double> values = whole.sample(observable, time);
      for (std::size_t i = 0; i < kReplicas; ++i) {
        if (holds(values[i])) expected[i] = dense[time];
      }
    }
    ASSERT_GT(std::ranges::count_if(expected, [](double x) { return x > 0; }), 0);

    const Experiment stopped(changed(point, {{"until", until}, {"until_every", 0.02}}), {4, 5},
                             kReplicas);
    EXPECT_EQ(stopped.count(Status::done), kReplicas);
    EXPECT_THAT(stopped.sample("alpha_stop", 0),
                ::testing::Pointwise(::testing::NanSensitiveDoubleNear(1e-12), expected));
    std::vector<double> remaining = whole.sample("eg", 200);
    for (std::size_t i = 0; i < kReplicas; ++i) {
      if (expected[i] < 3.99) remaining[i] = NAN;
    }
    EXPECT_TRUE(same_bits({stopped.sample("eg", 0)}, {remaining}));
  }
}

TEST(Until, DoesNotDependOnPausesOrNeighbours) {
  for (const Stop& stop : stops()) {
    const Experiment whole(stop.point.with("until", stop.until), {0, 1.234, 5}, 12);
    for (const Trajectory& expected : whole.trajectories) {
      Trajectory paused{.replica = expected.replica};
      simulate_with_pauses(std::vector{Assignment{&whole.setup, &paused}});
      EXPECT_TRUE(same_bits(paused.values, expected.values)) << stop.point.describe();
    }
  }
}

TEST(Until, MayHoldAtTheStartOrNever) {
  const Point hebb{{"task", "perceptron"}, {"learner", "hebb"}, {"N", 50.0}};
  const Experiment at_once(hebb.with("until", "eg < 1"), {0, 1}, 1);
  EXPECT_EQ(at_once.sample("alpha_stop", 0)[0], 0);
  EXPECT_FALSE(std::isnan(at_once.sample("eg", 0)[0]));
  EXPECT_TRUE(std::isnan(at_once.sample("eg", 1)[0]));

  const Experiment never(hebb.with("until", "eg < 0"), {0, 1}, 1);
  EXPECT_TRUE(std::isnan(never.sample("alpha_stop", 0)[0]));
  EXPECT_EQ(never.sample("eg", 1), Experiment(hebb, {0, 1}, 1).sample("eg", 1));
}

TEST(Until, IsAtMostOnePercentLateByDefault) {
  const Point hebb{{"task", "perceptron"}, {"learner", "hebb"}, {"N", 1e6}, {"q0", 0.0}};
  std::vector<Point> points{changed(hebb, {{"until", "r > 0.01"}, {"batch", 7.0}}),
                            changed(hebb, {{"until", "r > 1.2"}, {"N", 1e4}}),
                            changed(hebb, {{"until", "r > 0.3"}, {"N", 1e3}, {"engine", "full"}})};
  // Hebb's r is 0.8 alpha, so these take about 9.4e-3, 1.1e-3 and 4.3e-5.
  for (const char* until : {"r > 7.5e-3", "r > 8.8e-4", "r > 3.4e-5"})
    points.push_back(hebb.with("until", until));
  for (const Point& point : points) {
    const auto exact = Experiment(point.with("until_every", 0.0), {2}, 8).sample("alpha_stop", 0);
    const Experiment usual(point, {2}, 8);
    for (std::size_t i = 0; i < exact.size(); ++i) {
      EXPECT_THAT(usual.sample("alpha_stop", 0)[i] / exact[i],
                  ::testing::AllOf(::testing::Ge(1), ::testing::Le(1.01)))
          << point.describe();
    }
    Trajectory paused;
    simulate_with_pauses(std::vector{Assignment{&usual.setup, &paused}});
    EXPECT_TRUE(same_bits(paused.values, usual.trajectories[0].values)) << point.describe();
  }
}

TEST(Until, GivesNoLaterStopOnceItHasBeenNaN) {
  for (const char* engine : {"reduced", "full"}) {
    const Point hebb{{"task", "perceptron"}, {"learner", "hebb"}, {"N", 50.0}, {"engine", engine}};
    for (const char* until :
         {"sqrt(q - 2) > 1", "not (sqrt(q - 2) < 1)", "sqrt(q - 2) > 1 or q > 9",
          "if(log(q - 2) > 0, 1, 0)", "sqrt(abs(alpha - 1) - 0.1) > 2"}) {
      const Experiment unknown(hebb.with("until", until), {0, 9}, 3);
      EXPECT_EQ(unknown.count(Status::failed), 3U) << until;
      EXPECT_THAT(unknown.trajectories[0].message, ::testing::HasSubstr("until is NaN at alpha"));
    }
    const auto stops_of = [](const Point& point, const char* until) {
      return Experiment(point.with("until", until), {0, 9}, 3).sample("alpha_stop", 0);
    };
    EXPECT_EQ(stops_of(hebb, "q > 2 and sqrt(q - 2) > 1"), stops_of(hebb, "q > 3"));
    EXPECT_EQ(stops_of(hebb.with("q0", 0.0), "r/sqrt(q) > 0.6"),
              stops_of(hebb.with("q0", 0.0), "cosine > 0.6"));
  }
}

TEST(Until, WaitsForALearnersFirstEstimate) {
  const Point point{{"task", "logistic"}, {"learner", "batch-ml"}, {"N", 4.0}, {"noise", 1.0}};
  std::vector<double> dense(81);
  for (std::size_t i = 0; i < dense.size(); ++i) dense[i] = 0.25 * static_cast<double>(i);
  const Experiment whole(point, dense, 4);
  const Experiment stopped(point.with("until", "not (q < 0)"), {20}, 4);
  for (std::size_t i = 0; i < 4; ++i) {
    std::size_t time = 0;
    while (time + 1 < dense.size() && std::isnan(whole.sample("q", time)[i])) ++time;
    EXPECT_EQ(stopped.sample("alpha_stop", 0)[i], dense[time]);
  }
}

TEST(Until, LeavesADivergenceWhatItIs) {
  const Point point{{"task", "linear"}, {"learner", "sgd"}, {"N", 10.0}, {"eta", 50.0}};
  EXPECT_EQ(Experiment(point.with("until", "not (q - r^2 > -1e-3*q - 1)"), {200}, 4)
                .count(Status::diverged),
            4U);
}

TEST(Until, RefusesWhatIsNoConditionOnTheRun) {
  const Point hebb{{"task", "perceptron"}, {"learner", "hebb"}, {"N", 50.0}};
  for (const char* until : {"eg", "N > 3", "Q[3,3] > 1"})
    EXPECT_THROW(setup_of(hebb.with("until", until), {1}), Refusal) << until;
}

}  // namespace
}  // namespace learnsweep::test
