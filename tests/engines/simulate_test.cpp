#include <cmath>
#include <deque>
#include <set>

#include <gtest/gtest.h>

#include "learnsweep/models/rule.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

class EitherEngine : public ::testing::TestWithParam<std::string> {
 protected:
  static Point base() {
    return {{"task", "perceptron"}, {"learner", "perceptron"}, {"N", 50.0}, {"engine", GetParam()}};
  }

  static std::vector<Point> points() {
    std::vector<Point> all;
    for (const Point& changes :
         std::vector<Point>{{},
                            {{"learner", "hebb"}, {"noise", 0.5}, {"weight_decay", 0.1}},
                            {{"learner", "bayes-scalar"}, {"flip", 0.1}},
                            {{"learner", "sgd"}, {"task", "logistic"}, {"noise", 0.5}},
                            {{"learner", "bayes-scalar"}, {"task", "axis"}},
                            {{"inputs", "mixed"}, {"N", 3.0}},
                            {{"task", "walk"}, {"q0", 1.5}}}) {
      all.push_back(changed(base(), changes));
    }
    return all;
  }
};

INSTANTIATE_TEST_SUITE_P(Simulate, EitherEngine, ::testing::Values("full", "reduced"));

TEST_P(EitherEngine, ValuesDependOnNeitherCompanyNorPauses) {
  std::deque<Experiment> alone;
  std::deque<Trajectory> together;
  std::vector<Assignment> assignments;
  for (const Point& point : points()) {
    const Experiment& experiment = alone.emplace_back(point, std::vector{0.0, 0.3, 7.0, 30.0}, 40);
    for (const std::uint64_t replica : {alone.size(), std::uint64_t{17}, std::uint64_t{39}}) {
      together.push_back({.point = alone.size() - 1, .replica = replica});
      assignments.push_back({&experiment.setup, &together.back()});
    }
  }
  EXPECT_GT(simulate_with_pauses(assignments), 100);
  for (const Trajectory& trajectory : together) {
    const Trajectory& expected = alone[trajectory.point].trajectories[trajectory.replica];
    EXPECT_EQ(trajectory.status, expected.status);
    EXPECT_TRUE(same_bits(trajectory.values, expected.values))
        << points()[trajectory.point].describe();
  }
}

TEST_P(EitherEngine, AFinishedTrajectoryGoesOnToLaterTimes) {
  struct Counter final : Monitor {
    void advanced(double more) override { steps += more; }
    double steps = 0;
  } counter;
  const learnsweep::Setup early = setup_of(base(), {1, 21});
  const Experiment whole(base(), {1, 21, 30}, 1);
  Trajectory trajectory;
  simulate(std::vector{Assignment{&early, &trajectory}}, counter, {.keep_full_state = true});
  trajectory.status = Status::pending;
  simulate(std::vector{Assignment{&whole.setup, &trajectory}}, counter);
  EXPECT_TRUE(same_bits(trajectory.values, whole.trajectories[0].values));
  EXPECT_EQ(counter.steps, 30 * 50);
}

TEST_P(EitherEngine, ValuesDoNotDependOnTheRecordingTimes) {
  EXPECT_EQ(Experiment(base(), {0, 0.001, 0.5, 9}, 5).sample("q", 3),
            Experiment(base(), {9}, 5).sample("q", 0));
}

TEST_P(EitherEngine, SeedsAndReplicasShareNoTrajectory) {
  std::set<double> distinct;
  for (const std::uint64_t seed : {1, 2}) {
    for (const double q : Experiment(base(), {2}, 1000, {}, seed).sample("q", 0))
      distinct.insert(q);
  }
  EXPECT_EQ(distinct.size(), 2000);
}

TEST_P(EitherEngine, ALengthThatPassesTheThresholdStaysDiverged) {
  // q climbs past 10¹⁰⁰ while the rate is above 2, and would then fall back.
  const Point point = changed(base(), {{"task", "linear"},
                                       {"learner", "sgd"},
                                       {"eta", 10.0},
                                       {"eta_decay", 1.0},
                                       {"eta_time", 10.0},
                                       {"N", 200.0}});
  const Experiment experiment(point, {1, 2000, 2001}, 2);
  EXPECT_EQ(experiment.count(Status::diverged), 2);
  EXPECT_TRUE(std::isfinite(experiment.sample("eg", 0)[0]));
  EXPECT_TRUE(std::isinf(experiment.sample("q", 1)[0]));
  EXPECT_TRUE(std::isinf(experiment.sample("q", 2)[0]));
  EXPECT_TRUE(std::isnan(experiment.sample("r", 1)[0]));
}

TEST_P(EitherEngine, AVanishingStudentKeepsItsDirection) {
  // AdaTron has no scale, so a start 2^300 times shorter gives the same angles.
  const Point point = changed(base(), {{"learner", "adatron"}, {"flip", 0.2}, {"N", 10.0}});
  const Experiment plain(point, {300, 5000}, 3);
  const Experiment tiny(point.with("q0", 0x1p-600), {300}, 3);
  for (std::size_t replica = 0; replica < 3; ++replica) {
    EXPECT_NEAR(tiny.sample("eg", 0)[replica], plain.sample("eg", 0)[replica], 1e-9);
    EXPECT_EQ(plain.sample("q", 1)[replica], 0);
    EXPECT_GT(plain.sample("eg", 1)[replica], 0.01);
  }
}

struct ThrowingRule {
  Pack operator()(const Pack& /*h*/, const Pack& /*y*/) const {
    throw std::runtime_error("no answer");
  }
};

TEST_P(EitherEngine, AnExceptionFailsOnlyItsOwnPoint) {
  Catalog extended = standard_catalog();
  add_rule<ThrowingRule>(extended, "throwing", "");
  const learnsweep::Setup bad(extended, {.alpha = {0, 2}}, {base().with("learner", "throwing")});
  const Experiment good(base(), {0, 2}, 1);
  Trajectory failing;
  Trajectory spared;
  Monitor monitor;
  EXPECT_TRUE(simulate(std::vector<Assignment>{{&bad, &failing}, {&good.setup, &spared}}, monitor));
  EXPECT_EQ(failing.status, Status::failed);
  EXPECT_EQ(failing.message, "no answer");
  EXPECT_TRUE(same_bits(spared.values, good.trajectories[0].values));
}

TEST(FullEngine, ASavedStateTakesNoMoreRoomThanEstimated) {
  for (const std::string learner : {"hebb", "bayes", "bayes-diagonal", "batch-map"}) {
    const Point point{{"task", "perceptron"},
                      {"learner", learner},
                      {"N", 70.0},
                      {"noise", 0.5},
                      {"engine", "full"}};
    const learnsweep::Setup setup = setup_of(point, {2});
    Trajectory trajectory;
    Monitor monitor;
    simulate(std::vector<Assignment>{{&setup, &trajectory}}, monitor, {.keep_full_state = true});
    EXPECT_GE(trajectory.state.size(), 70) << learner;
    EXPECT_LE(trajectory.state.capacity(), estimate(setup).state_size) << learner;
  }
}

TEST_P(EitherEngine, AStateOfTheWrongLengthFailsTheTrajectory) {
  const Experiment good(base(), {0, 2}, 1);
  Trajectory trajectory{
      .step = 5, .recorded = 1, .state = {1.0}, .values = good.trajectories[0].values};
  Monitor monitor;
  simulate(std::vector{Assignment{&good.setup, &trajectory}}, monitor);
  EXPECT_EQ(trajectory.status, Status::failed);
}

}  // namespace
}  // namespace learnsweep::test
