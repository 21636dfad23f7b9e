// Each number of replicas takes its own path through an engine, and all must give the same bits.
#include <gtest/gtest.h>

#include "learnsweep/models/rule.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

const Point kPerceptron{{"task", "perceptron"}, {"learner", "perceptron"}};

void expect_same(const Trajectory& found, const Trajectory& expected) {
  EXPECT_EQ(found.status, expected.status);
  EXPECT_EQ(found.message, expected.message);
  EXPECT_TRUE(same_bits(found.values, expected.values)) << "replica " << found.replica;
}

/// Returns the 32 replicas that the others were compared with.
Experiment expect_same_in_any_company(const Point& point, double steps,
                                      const std::vector<std::string>& record = {}) {
  SCOPED_TRACE(point.describe());
  const double end = steps / point.number("N");
  Experiment all(point, {0, 0.013 * end, 0.41 * end, end}, kMaxLanes, record);
  for (const std::size_t count : {1, 2, 3, 4, 7, 13}) {
    std::vector<Trajectory> some(count);
    std::vector<Assignment> assignments;
    for (Trajectory& trajectory : some) {
      trajectory.replica = (5 * count + assignments.size()) % kMaxLanes;
      assignments.push_back({&all.setup, &trajectory});
    }
    Monitor steady;
    simulate(assignments, steady);
    for (const Trajectory& trajectory : some)
      expect_same(trajectory, all.trajectories[trajectory.replica]);
  }
  return all;
}

TEST(ReducedLanes, GiveTheSameBitsForAnyNumberOfReplicas) {
  for (const Point& changes : std::vector<Point>{
           {},
           {{"N", 4.0}, {"noise", 0.3}, {"flip", 0.1}},
           {{"learner", "adatron"}, {"noise", 1.0}, {"N", 3.0}},
           {{"learner", "hebb"}, {"eta_decay", 0.7}, {"weight_decay", 0.2}},
           {{"schedule", "1/(1 + alpha)"}, {"weight_decay", 0.1}},
           {{"task", "linear"}, {"learner", "sgd"}, {"N", 5.0}},
           {{"task", "linear"}, {"learner", "sgd"}, {"eta", 3.0}},
           {{"inputs", "mixed"}},
           {{"inputs", "sphere"}},
           {{"learner", "formula"}, {"rule", "y * (y*h < 0.5)"}},
           {{"learner", "formula"}, {"rule", "y * x2 / (1 + q + r^2)"}, {"weight_decay", 0.1}},
           {{"task", "logistic"}, {"learner", "bayes-scalar"}, {"noise", 0.5}},
           {{"task", "committee"}, {"learner", "sgd"}, {"noise", 0.1}},
           {{"task", "committee"}, {"learner", "sgd"}, {"activation", "linear"}, {"eta", 4.0}},
           {{"task", "committee"},
            {"learner", "network"},
            {"K", 4.0},
            {"M", 3.0},
            {"eta_output", 0.1},
            {"weight_decay", 0.01},
            {"schedule", "1 + sin(alpha)"}},
           {{"task", "formula"},
            {"learner", "network"},
            {"K", 1.0},
            {"target", "tanh(b)"},
            {"loss", "abs(y - f)"}},
           {{"spectrum", "1/j"}, {"shells", 3.0}, {"noise", 0.2}}})
    expect_same_in_any_company(changed(kPerceptron.with("N", 30.0), changes), 17'000);
}

TEST(ReducedLanes, ACompiledRuleTakesTheStepsOfItsFormula) {
  const Point point =
      changed(kPerceptron, {{"N", 20.0}, {"eta_decay", 0.5}, {"weight_decay", 0.1}});
  const Experiment compiled(point, {100}, 9);
  const Experiment typed(point.with("learner", "formula").with("rule", "(y - sign(h))/2"), {100},
                         9);
  for (std::size_t replica = 0; replica < 9; ++replica)
    EXPECT_NEAR(compiled.sample("eg", 0)[replica], typed.sample("eg", 0)[replica], 1e-12);
}

TEST(SmallSystems, GiveTheSameBitsInLanesAsAlone) {
  const Point full = kPerceptron.with("engine", "full");
  for (const double size : {2, 3, 10, 16, 17, 23, 32}) {
    expect_same_in_any_company(full.with("N", size).with("q0", 0.0), 2200, {"weights"});
    expect_same_in_any_company(changed(full, {{"learner", "bayes"}, {"N", size}, {"noise", 0.5}}),
                               1100, {"weights", "covariance"});
  }
  for (const Point& changes : std::vector<Point>{
           {{"learner", "adatron"}, {"noise", 1.0}, {"N", 2.0}},
           {{"learner", "hebb"}, {"flip", 0.2}, {"weight_decay", 0.2}, {"schedule", "1 + alpha"}},
           {{"learner", "formula"}, {"rule", "y * x2 / (1 + q + h^2)"}},
           {{"learner", "bayes-scalar"}, {"task", "logistic"}, {"noise", 0.5}},
           {{"learner", "bayes-scalar"}, {"task", "axis"}},
           {{"learner", "sgd"}, {"task", "axis"}},
           {{"task", "walk"}, {"q0", 0.5}},
           {{"task", "mixture"}, {"pool", 3.0}},
           {{"inputs", "binary"}},
           {{"learner", "bayes"}, {"task", "linear"}, {"noise", 0.3}, {"condition", 10.0}},
           {{"learner", "bayes"}, {"inputs", "mixed"}, {"flip", 0.1}},
           {{"learner", "bayes-plugin"}, {"task", "logistic"}, {"noise", 1.0}},
           {{"learner", "bayes"}, {"noise", 0.5}, {"until", "eg < 0.03"}}})
    expect_same_in_any_company(changed(full.with("N", 7.0), changes), 2200);
}

TEST(SmallSystems, BreakDownInLanesAsAlone) {
  const Point full = changed(kPerceptron, {{"engine", "full"}, {"N", 4.0}});
  for (const Point& changes : std::vector<Point>{
           {{"task", "linear"}, {"learner", "sgd"}, {"eta", 5.0}},
           {{"learner", "formula"}, {"rule", "y * sqrt(3.5 - abs(h))"}, {"weight_decay", 1.0}},
           {{"learner", "bayes"}, {"flip", 0.2}, {"model_flip", 0.0}}}) {
    EXPECT_GT(expect_same_in_any_company(changed(full, changes), 3000).count(Status::diverged), 0U)
        << changes.describe();
  }
}

struct FragileRule {
  Pack operator()(const Pack& h, const Pack& y) const {
    if (xsimd::any(h > Pack(6.0))) throw Breakdown("too large a field");
    return y;
  }
};

TEST(SmallSystems, AnExceptionOfAUsersRuleEndsOnlyItsOwnReplica) {
  Catalog models = standard_catalog();
  add_rule<FragileRule>(models, "fragile", "");
  const Point point =
      changed(kPerceptron, {{"engine", "full"}, {"N", 8.0}, {"learner", "fragile"}});
  const Experiment all({models, {.alpha = {2, 5}}, {point}}, kMaxLanes);
  EXPECT_GT(all.count(Status::diverged), 0U);
  EXPECT_GT(all.count(Status::done), 0U);
  for (const Trajectory& together : all.trajectories) {
    Trajectory alone{.replica = together.replica};
    Monitor steady;
    simulate(std::vector{Assignment{&all.setup, &alone}}, steady);
    expect_same(together, alone);
  }
}

TEST(SmallSystems, ACheckpointServesEitherLayout) {
  for (const char* learner : {"hebb", "bayes"}) {
    const Point point = changed(
        kPerceptron, {{"engine", "full"}, {"N", 19.0}, {"noise", 0.5}, {"learner", learner}});
    const Experiment whole(point, {20, 50, 90}, 3);
    std::vector<Trajectory> parts{{.replica = 0}, {.replica = 1}, {.replica = 2}};
    std::vector<double> times;
    for (const double time : {20, 50, 90}) {
      times.push_back(time);
      const learnsweep::Setup setup = setup_of(point, times);
      std::vector<Assignment> assignments;
      for (Trajectory& trajectory : parts) {
        trajectory.status = Status::pending;
        assignments.push_back({&setup, &trajectory});
      }
      Monitor steady;
      const std::size_t together = time == 50 ? 1 : 3;
      for (std::size_t first = 0; first < 3; first += together)
        simulate(std::span(assignments).subspan(first, together), steady,
                 {.keep_full_state = true});
    }
    for (const Trajectory& part : parts) expect_same(part, whole.trajectories[part.replica]);
  }
}

}  // namespace
}  // namespace learnsweep::test
