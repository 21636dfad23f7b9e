// A teacher that drifts on the full engine, and learners that forget.
#include "engines/drifting_teachers.hpp"

#include <deque>

#include <gmock/gmock.h>

#include "learnsweep/engines/example_sources.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "support/both_engines.hpp"
#include "theory/audit/probe.hpp"

namespace learnsweep::test {
namespace {

const Point kDrifting{{"task", "linear"}, {"learner", "sgd"},     {"N", 12.0},
                      {"noise", 0.3},     {"teacher_drift", 0.2}, {"engine", "full"}};

World world_of(std::size_t teachers, std::uint64_t size, std::uint64_t replica = 0) {
  World world{.key = {1, size, replica}};
  while (world.teachers.size() < teachers) world.add_teacher({});
  return world;
}

void expect_mean_near(const std::vector<double>& sample, double expected, double allowance = 0) {
  const Measured mean = mean_of(sample);
  EXPECT_NEAR(mean.value, expected, 4 * mean.error + allowance);
}

TEST(DriftingTeachers, TurnByTheExactAngleAndStayOrthonormal) {
  for (const auto& [count, size] : {std::pair{1, 2}, {1, 50}, {3, 6}, {5, 33}}) {
    for (const double rate : {1e-18, 1e-9, 0.7, 1e6}) {
      World world = world_of(count, size);
      DriftingTeachers drift(world, {rate, 3});
      double worst = 0;
      for (std::int64_t step = 0; step < 6000; ++step) {
        const std::vector<Vector> before = world.teachers;
        drift.after(step);
        const double cosine = step % 3 == 2 ? std::exp(-3 * rate / size) : 1;
        for (int m = 0; m < count; ++m) {
          for (int n = 0; n < count; ++n) {
            const double one = m == n ? 1 : 0;
            for (const double error : {dot(world.teachers[m], before[n]) - one * cosine,
                                       dot(world.teachers[m], world.teachers[n]) - one})
              worst = std::abs(error) <= worst ? worst : std::abs(error);
          }
        }
      }
      EXPECT_LT(worst, 5e-14) << count << " " << size << " " << rate;
    }
  }
}

TEST(DriftingTeachers, LoseTheirStartAtTheStatedRate) {
  std::vector<double> overlaps;
  for (std::uint64_t replica = 0; replica < 2000; ++replica) {
    World world = world_of(2, 9, replica);
    const Vector start = world.teachers[1];
    DriftingTeachers drift(world, {0.25});
    for (std::int64_t step = 0; step < 36; ++step) drift.after(step);
    overlaps.push_back(dot(start, world.teachers[1]));
  }
  expect_mean_near(overlaps, std::exp(-1));
}

TEST(DriftingTeachers, GiveSgdItsKnownFloor) {
  const Experiment run(changed(kDrifting, {{"N", 200.0}, {"eta", 0.5}}), {20}, 100);
  const double floor = (0.2 / 0.7 + 0.5 * 0.09 / 2) / 1.5;
  expect_mean_near(run.sample("eg", 0), floor, floor / 200);
}

TEST(DriftingTeachers, AreTheOnesThatObservablesDescribe) {
  const Experiment run(changed(kDrifting, {{"noise", 0.0}, {"pool", 500.0}}), {1, 4}, 3,
                       {"error", "weights"});
  for (const Trajectory& one : run.trajectories) {
    const auto values = [&](const char* name) {
      return values_of(run.setup.observables, one.values, name, 1);
    };
    double error = 0;
    for (std::size_t j = 0; j < 12; ++j)
      error += std::pow(values("w")[j] - values("teacher")[j], 2);
    EXPECT_NEAR(values("error")[0], error, 1e-12);
    EXPECT_NEAR(values("eg")[0], error / 2, 1e-12);
    // The mean of 6000 squares of normal numbers.
    EXPECT_NEAR(values("eg_train")[0] / values("eg")[0], 1, 4 * std::sqrt(2.0 / 6000));
  }
}

TEST(DriftingTeachers, GiveTheSameBitsInAnyCompanyAndWhenResumed) {
  std::deque<Experiment> alone;
  std::deque<learnsweep::Setup> early;
  std::deque<Trajectory> together;
  std::vector<Assignment> first;
  std::vector<Assignment> then;
  const std::vector<std::string> record{"weights"};
  for (const Point& changes :
       std::vector<Point>{{},
                          {{"teacher_drift", 0.0}},
                          {{"teacher_drift", 0.1}},
                          {{"batch", 5.0}, {"eta", 0.2}},
                          {{"batch", 7.0}, {"eta", 0.2}, {"momentum", 0.5}},
                          {{"optimiser", "adam"}, {"averaging", "1/t"}, {"eta", 0.2}},
                          {{"inputs", "binary"}},
                          {{"pool", 2.0}},
                          {{"learner", "bayes"}},
                          {{"learner", "bayes"},
                           {"teacher_drift", 0.0},
                           {"model_drift", 0.1},
                           {"inputs", "mixed"}},
                          {{"learner", "bayes"}, {"N", 70.0}},
                          {{"learner", "bayes-scalar"}},
                          {{"learner", "bayes-diagonal"}},
                          {{"learner", "batch-map"}, {"pool", 4.0}},
                          {{"task", "axis"}, {"learner", "bayes-scalar"}},
                          {{"task", "mixture"}},
                          {{"task", "committee"}, {"M", 3.0}}}) {
    const Point point = changed(kDrifting, changes);
    // Five replicas of a small system go in lanes, and a single one does not.
    alone.emplace_back(point, std::vector{0.3, 7.1, 30.0}, 5, record);
    early.push_back(setup_of(point, {0.3, 7.1}, record));
    for (const std::uint64_t replica : {std::uint64_t{4}, alone.size() % 4}) {
      together.push_back({.point = alone.size() - 1, .replica = replica});
      first.push_back({&early.back(), &together.back()});
      then.push_back({&alone.back().setup, &together.back()});
    }
  }
  Monitor monitor;
  simulate(first, monitor, {.keep_full_state = true});
  for (Trajectory& trajectory : together) {
    EXPECT_LE(trajectory.state.size(), estimate(early[trajectory.point]).state_size);
    EXPECT_FALSE(trajectory.state.empty());
    trajectory.status = Status::pending;
  }
  for (std::size_t i = 0; i < then.size(); i += 3) simulate_with_pauses({&then[i], 1});
  EXPECT_GT(simulate_with_pauses(then), 10);
  for (const Trajectory& trajectory : together) {
    const Experiment& expected = alone[trajectory.point];
    EXPECT_EQ(trajectory.status, Status::done);
    EXPECT_TRUE(same_bits(trajectory.values, expected.trajectories[trajectory.replica].values))
        << expected.setup.model.point.describe();
  }
}

TEST(DriftingTeachers, AreTheSameInDistributionOnBothEngines) {
  for (const Point& changes : std::vector<Point>{
           {{"learner", "bayes-scalar"}},
           {{"inputs", "mixed"}, {"atom", "teacher"}},
           {{"task", "axis"}, {"learner", "bayes-scalar"}},
           {{"task", "mixture"}, {"learner", "hebb"}},
           {{"task", "committee"}, {"batch", 5.0}, {"eta", 0.5}, {"averaging", "1/t"}}})
    expect_same_on_both_engines(changed(kDrifting.with("N", 9.0), changes));
}

TEST(DriftingTeachers, TurnAfreshForEachSampleOfTheAudit) {
  for (const char* inputs : {"gaussian", "binary"}) {
    StepProbe probe(catalog(), changed(kDrifting, {{"inputs", inputs}, {"eta", 0.1}}), 100, 1);
    std::vector<double> overlaps;
    probe.sample({1, {1, 0.6}}, 20'000,
                 [&](std::span<const double> increment) { overlaps.push_back(increment[1]); });
    const double kept = std::exp(-0.2 / 100);
    expect_mean_near(overlaps, kept * 0.1 * (1 - 0.6) - 100 * (1 - kept) * 0.6);
  }
}

TEST(DriftingTeachers, AreRefusedWhereTheyHaveNoMeaning) {
  for (const Point& changes : std::vector<Point>{
           {{"task", "mixture"}}, {{"task", "axis"}}, {{"inputs", "mixed"}, {"atom", "teacher"}}}) {
    EXPECT_THAT([&] { setup_of(changed(kDrifting.with("pool", 2.0), changes), {1}); },
                testing::ThrowsMessage<Refusal>(testing::HasSubstr("move with the teacher")));
  }
}

TEST(DriftingTeachers, LeaveOnlyTheBestOnlineCurve) {
  // With Gaussian labels, v = 2·eg obeys dv/dα = 2D(1 − v) − a·v²/(v + noise²).
  const Point point =
      changed(kDrifting, {{"learner", "bayes"}, {"teacher_drift", 0.05}, {"q0", 1.0}});
  for (const auto& [inputs, a] : {std::pair{"gaussian", 1.0}, {"mixed", 0.5}}) {
    for (const double r0 : {0.0, 1.0}) {
      const Experiment run(point.with("inputs", inputs).with("r0", r0), {0, 500}, 0);
      const double v = 2 * run.theory("eg_online", 1) / a;
      EXPECT_NEAR(0.1 * (1 - v), a * v * v / (v + 0.09), 1e-8) << inputs << r0;
      EXPECT_EQ(run.theory("eg_online", 0), a * (1 - r0) / 2);
      EXPECT_TRUE(std::isnan(run.theory("eg_batch", 1)));
    }
  }
  for (const auto& [task, name] :
       {std::pair{"linear", "fisher_error"}, {"committee", "kl_plugin"}}) {
    const Experiment run(point.with("task", task), {5}, 0, {name});
    EXPECT_TRUE(std::isnan(run.theory(name, 0)));
    EXPECT_THAT(run.setup.process().theory_caveat(), testing::HasSubstr("need a fixed teacher"));
  }
}

TEST(ScalarBayesThatForgets, IsTheSameOnBothEnginesAndFollowsItsFlow) {
  for (const Point& task :
       std::vector<Point>{{{"task", "perceptron"}, {"noise", 0.3}, {"prior_variance", 2.0}},
                          {{"task", "linear"}, {"noise", 0.3}, {"inputs", "mixed"}},
                          {{"task", "axis"}}}) {
    const Point point = changed({{"learner", "bayes-scalar"}, {"model_drift", 0.3}}, task);
    SCOPED_TRACE(point.describe());
    expect_same_on_both_engines(point.with("N", 9.0));
    const Experiment run(point.with("N", 4000.0), {3}, 128);
    for (const char* name : {"eg", "q", "c"})
      expect_mean_near(run.sample(name, 0), run.theory(name, 0), 1.0 / 4000);
  }
}

}  // namespace
}  // namespace learnsweep::test
