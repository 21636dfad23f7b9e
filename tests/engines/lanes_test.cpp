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

/// A network with some of the keys that change its step.
Point drawn_network(ScalarStream& dice, std::size_t least_units, std::size_t least_size) {
  const auto from = [&](std::size_t least, std::size_t most) {
    return static_cast<double>(least + dice.bits() % (most + 1 - least));
  };
  Point point{{"task", "committee"},
              {"learner", "network"},
              {"K", from(least_units, kMaxLanes)},
              {"M", from(2, 4)},
              {"N", from(least_size, least_size + 28)},
              {"eta", 0.05}};
  for (const Point& changes :
       std::vector<Point>{{{"activation", "relu"}},
                          {{"activation", "tanh"}, {"rule", "(y - f)/(1 + h^2 + unit)"}},
                          {{"noise", 0.3}},
                          {{"weight_decay", 0.3}},
                          {{"schedule", "1/(1 + alpha)"}},
                          {{"eta_output", 0.01}, {"output_weights", "z/K"}},
                          {{"eta_bias", 0.01}, {"teacher_bias", "unit/3"}},
                          {{"teacher_overlap", 0.2}, {"teacher_lengths", "unit"}},
                          {{"inputs", "sphere"}},
                          {{"task", "argmax"}, {"output_weights", "z"}},
                          {{"activation", "linear"}, {"eta", 40.0}}}) {
    if (dice.uniform() < 0.25) point = changed(point, changes);
  }
  return point;
}

TEST(NetworksInLanes, GiveTheSameBitsForAnyNumberOfReplicas) {
  ScalarStream dice({}, Purpose::inputs, 0);
  std::size_t diverged = 0;
  for (int trial = 0; trial < 24; ++trial) {
    const bool is_full = trial % 2 == 0;
    const Point point =
        drawn_network(dice, 1, is_full ? 4 : 40).with("engine", is_full ? "full" : "reduced");
    const learnsweep::Setup setup(catalog(), {.alpha = {0.3, 7, 20}, .omit = {"eg"}}, {point});
    const Experiment all(setup, 9);
    diverged += all.count(Status::diverged);
    for (const std::uint64_t replica : {0, 8}) {
      SCOPED_TRACE(point.describe());
      Trajectory alone{.replica = replica};
      simulate_with_pauses(std::vector{Assignment{&setup, &alone}});
      expect_same(alone, all.trajectories[replica]);
    }
  }
  EXPECT_GT(diverged, 0U);
}

TEST(BlocksOfExamples, GiveTheSameBitsWhateverIsRecordedOrSaved) {
  ScalarStream dice({}, Purpose::inputs, 1);
  for (int trial = 0; trial < 24; ++trial) {
    Point point = drawn_network(dice, 8, 33).with("engine", "full");
    if (trial % 3 == 1) point.set("batch", 5.0 + 3 * trial);
    if (trial % 6 == 4) point = changed(point, {{"optimiser", "adam"}, {"averaging", "1/t"}});
    if (trial % 4 == 3) point.set("pool", 0.7);
    SCOPED_TRACE(point.describe());
    const auto setup_for = [&](const std::vector<double>& times) {
      return learnsweep::Setup(catalog(), {1, times, {"weights"}, {"eg"}}, {point});
    };
    std::vector<double> times;
    Trajectory parts;
    Monitor steady;
    for (double time = 0; time < 12 && parts.status != Status::diverged;) {
      times.push_back(time += std::pow(dice.uniform(), 3));
      const learnsweep::Setup setup = setup_for(times);
      parts.status = Status::pending;
      // Only the other run keeps its pool.
      simulate(std::vector{Assignment{&setup, &parts}}, steady,
               {.keep_full_state = true, .pool_bytes = 0});
    }
    const Experiment whole(setup_for({times.back()}), 1);
    ASSERT_EQ(parts.status, whole.trajectories[0].status);
    const std::vector<Quantity>& names = whole.setup.observables;
    EXPECT_TRUE(same_bits({values_of(names, parts.values, "w", times.size() - 1)},
                          {values_of(names, whole.trajectories[0].values, "w", 0)}));
  }
}

TEST(BlocksOfExamples, GoOnFromAStateThatWasSavedWithoutOne) {
  const Point point{{"task", "committee"}, {"learner", "network"}, {"K", 8.0},
                    {"N", 50.0},           {"engine", "full"},     {"eta", 0.1}};
  const learnsweep::Setup first = setup_of(point, {0.38}, {"weights"});
  const Experiment whole(point, {0.38, 2}, 1, {"weights"});
  Trajectory trajectory;
  Monitor steady;
  simulate(std::vector{Assignment{&first, &trajectory}}, steady, {.keep_full_state = true});
  // A released state says whether it has diverged, and then has the weights.
  trajectory.state = values_of(first.observables, trajectory.values, "w", 0);
  std::erase_if(trajectory.state, [](double weight) { return std::isnan(weight); });
  trajectory.state.insert(trajectory.state.begin(), 0);
  trajectory.status = Status::pending;
  simulate(std::vector{Assignment{&whole.setup, &trajectory}}, steady);
  ASSERT_EQ(trajectory.status, Status::done) << trajectory.message;
  EXPECT_NEAR(values_of(first.observables, trajectory.values, "eg", 1)[0], whole.sample("eg", 1)[0],
              1e-13);
}

TEST(Pools, GiveTheSameBitsHoweverMuchOfThemIsKept) {
  for (const Point& changes : std::vector<Point>{{{"noise", 0.4}, {"flip", 0.1}},
                                                 {{"order", "random"}, {"N", 7.0}},
                                                 {{"task", "mixture"}},
                                                 {{"learner", "batch-map"}, {"noise", 0.5}},
                                                 {{"latent_size", 9.0}, {"feature_map", "relu"}},
                                                 {{"latent_size", 60.0}}}) {
    const Point point = changed(changed(kPerceptron, {{"N", 45.0}, {"pool", 1.7}}), changes);
    SCOPED_TRACE(point.describe());
    const Experiment kept(point, {0.5, 3, 9}, 2);
    for (const double bytes : {0, 3000}) {
      Trajectory trajectory{.replica = 1};
      Monitor steady;
      simulate(std::vector{Assignment{&kept.setup, &trajectory}}, steady, {.pool_bytes = bytes});
      EXPECT_EQ(trajectory.status, Status::done);
      expect_same(trajectory, kept.trajectories[1]);
    }
  }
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
