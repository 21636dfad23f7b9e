// Networks on the tasks with one field, and learners with one field on networks.
#include <cmath>
#include <numbers>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/both_engines.hpp"

namespace learnsweep::test {
namespace {

const Point kLinearUnit{{"learner", "network"}, {"K", 1.0}, {"activation", "linear"}};

/// Two points that are one process, though they take different paths through the program.
void expect_same_runs(const Point& first, const Point& second, const char* second_error = "eg") {
  for (const char* engine : {"full", "reduced"}) {
    if (engine != std::string("full") && first.find("engine") != nullptr) continue;
    SCOPED_TRACE(second.with("engine", engine).describe());
    const Experiment one(first.with("engine", engine), {0, 1, 4}, 3);
    const Experiment other(second.with("engine", engine), {0, 1, 4}, 3);
    const auto near = [](const std::vector<double>& values) {
      return ::testing::Pointwise(::testing::DoubleNear(1e-11), values);
    };
    for (std::size_t time = 0; time < 3; ++time) {
      for (const char* name : {"q", "Q"})
        EXPECT_THAT(other.sample(name, time), near(one.sample("q", time))) << name;
      for (const char* name : {"r", "R"})
        EXPECT_THAT(other.sample(name, time), near(one.sample("r", time))) << name;
      EXPECT_THAT(other.sample(second_error, time), near(one.sample("eg", time)));
    }
  }
}

std::string refusal_of(const Point& point) {
  try {
    return catalog().build(point.with("N", 20.0)).point.describe();
  } catch (const Refusal& refusal) {
    return refusal.key + ": " + refusal.problem;
  }
}

TEST(OneFamily, ALinearUnitIsTheDeltaRule) {
  const Point sgd{{"task", "linear"}, {"learner", "sgd"}, {"N", 200.0},
                  {"noise", 0.3},     {"eta", 0.6},       {"weight_decay", 0.1}};
  for (const Point& changes : {Point{}, Point{{"r0", 0.4}}, Point{{"start", "random"}},
                               Point{{"batch", 3.0}, {"momentum", 0.3}}}) {
    expect_same_runs(changed(sgd, changes), changed(changed(sgd, changes), kLinearUnit));
  }
}

TEST(OneFamily, ALinearUnitHasTheFlowAndVariancesOfTheDeltaRule) {
  const Point sgd{{"task", "linear"}, {"learner", "sgd"},  {"N", 1e6},           {"noise", 0.3},
                  {"eta", 0.6},       {"start", "random"}, {"weight_decay", 0.1}};
  const Experiment one(sgd, {0.5, 2, 6}, 1);
  const Experiment unit(changed(sgd, kLinearUnit), {0.5, 2, 6}, 1);
  for (std::size_t time = 0; time < 3; ++time) {
    for (const std::string name : {"q", "r", "eg"}) {
      EXPECT_NEAR(unit.theory(name, time) / one.theory(name, time), 1, 1e-6) << name;
      // That is the accuracy which a network's note promises.
      EXPECT_NEAR(unit.theory("var_" + name, time) / one.theory("var_" + name, time), 1, 0.01)
          << name;
    }
    EXPECT_EQ(unit.theory("R", time), unit.theory("r", time));
  }
}

TEST(OneFamily, ALinearUnitWithTheLogisticLossIsLogisticRegression) {
  const Point sgd{{"task", "logistic"}, {"learner", "sgd"}, {"N", 50.0}, {"noise", 1.0}};
  expect_same_runs(sgd, changed(sgd, kLinearUnit).with("loss", "logistic"));
}

TEST(OneFamily, ATypedTeacherTeachesAsTheNamedOneDoes) {
  const Point signs{{"task", "formula"}, {"target", "sign(b)"}, {"start", "exact"}};
  for (const Point& learner :
       {Point{{"learner", "perceptron"}}, Point{{"learner", "adatron"}}, Point{{"learner", "hebb"}},
        Point{{"learner", "bayes-scalar"}, {"model", "perceptron"}, {"model_noise", 0.3}}}) {
    const Point named = changed(learner, {{"task", "perceptron"}, {"N", 40.0}});
    expect_same_runs(named, changed(named, signs), "eg_sign");
  }
  const Point line{{"task", "formula"}, {"target", "b"}, {"start", "exact"}};
  for (const char* learner : {"bayes", "bayes-diagonal", "natural-gradient", "batch-bayes"}) {
    const Point named{{"task", "linear"},  {"learner", learner}, {"N", 12.0},
                      {"model", "linear"}, {"noise", 0.4},       {"engine", "full"}};
    expect_same_runs(named, changed(named, line));
  }
}

// Hebb's rule has r = η E[y b] alpha for each teacher, and E[erf(b/√2) b] = 1/√π.
TEST(OneFamily, HebbOnACommitteeHasItsClosedForm) {
  const Experiment hebb({{"task", "committee"}, {"learner", "hebb"}, {"N", 1e6}, {"q0", 0.0}}, {2},
                        1);
  const double r = 2 / std::sqrt(std::numbers::pi);
  const double q = 2 * r * r + 2 * 2.0 / 3;
  for (const std::size_t teacher : {0, 1}) EXPECT_NEAR(hebb.theory("R", 0, teacher) / r, 1, 1e-5);
  EXPECT_NEAR(hebb.theory("q", 0) / q, 1, 1e-5);
  EXPECT_NEAR(hebb.theory("eg", 0) / ((q - 2 * r * r + 2.0 / 3) / 2), 1, 1e-5);
}

struct MixedPair {
  Point point;
  bool has_variances;  ///< sampled averages are too rough for them
};

std::vector<MixedPair> mixed_pairs() {
  const Point halves{{"task", "formula"}, {"target", "sign(b1 + b1*b2)"}};
  return {
      {{{"task", "perceptron"}, {"learner", "network"}, {"K", 1.0}, {"noise", 0.5}, {"flip", 0.1}},
       false},
      {{{"task", "linear"}, {"learner", "network"}, {"noise", 0.3}, {"eta", 0.5}, {"r0", 0.2}},
       true},
      {{{"task", "committee"}, {"learner", "formula"}, {"rule", "tanh(y - h)/(1 + q)"}}, true},
      {{{"task", "committee"}, {"learner", "bayes-scalar"}, {"model", "linear"}, {"noise", 0.5}},
       true},
      {{{"task", "formula"}, {"target", "if(alpha < 1, b, -tanh(b))"}, {"learner", "hebb"}}, true},
      {changed(halves, {{"learner", "perceptron"}, {"eta", 0.5}, {"momentum", 0.3}}), false}};
}

TEST(OneFamily, TheEnginesAgree) {
  for (const MixedPair& pair : mixed_pairs())
    expect_same_on_both_engines(pair.point.with("N", 6.0), {"eg", "eg_sign"});
}

TEST(OneFamily, TheTheoryDescribesTheRuns) {
  constexpr double kSize = 2000;
  for (const auto& [point, has_variances] : mixed_pairs()) {
    SCOPED_TRACE(point.describe());
    const Experiment runs(
        {catalog(), {.alpha = {2}, .omit = {"eg_sign"}}, {point.with("N", kSize)}}, 2000);
    for (const std::string name : {"q", "eg"}) {
      const std::vector<double> sample = runs.sample(name, 0);
      const double mean = runs.theory(name, 0);
      const double variance = runs.theory("var_" + name, 0) / kSize;
      EXPECT_TRUE(agrees(mean_of(sample), mean, 5 / kSize * mean)) << name;
      ASSERT_EQ(std::isfinite(variance), has_variances) << name;
      if (!has_variances) continue;
      EXPECT_TRUE(agrees(variance_of(sample), variance, 0.01 * variance)) << name;
    }
  }
}

// Linear units add up to one student, whose means come from another quadrature.
TEST(OneFamily, ANetworkHasMeansOfTheLabel) {
  const auto loss_of = [](const Point& point) {
    const Protocol protocol{.alpha = {0}, .measure = {{"cost", "mean(softplus(-y*f))"}}};
    return Experiment({catalog(), protocol, {point}}, 1).sample("cost", 0)[0];
  };
  for (const Point& task :
       {Point{{"task", "perceptron"}}, Point{{"task", "perceptron"}, {"noise", 0.5}, {"flip", 0.1}},
        Point{{"task", "logistic"}, {"noise", 0.3}}}) {
    const Point common = changed(task, {{"N", 100.0}, {"r0", 0.6}});
    const double one = loss_of(changed(common, {{"learner", "hebb"}, {"q0", 3.0}}));
    EXPECT_NEAR(loss_of(changed(common, kLinearUnit).with("K", 3.0)) / one, 1, 0.005)
        << task.describe();
  }
}

// AdaTron shrinks the weights for ever on a target that it cannot learn.
TEST(OneFamily, AVanishedStudentHasNoErrorRate) {
  const Experiment adatron({{"task", "formula"},
                            {"target", "sign(b1 + b1*b2)"},
                            {"learner", "adatron"},
                            {"eta", 0.5},
                            {"N", 20.0}},
                           {1000, 12000}, 1);
  EXPECT_LT(adatron.sample("eg_sign", 0)[0], 0.5);
  EXPECT_TRUE(std::isnan(adatron.sample("eg_sign", 1)[0]));
}

TEST(OneFamily, WhatCannotBeServedIsRefusedWithTheReason) {
  using ::testing::HasSubstr;
  const Point signs{{"task", "formula"}, {"target", "sign(b1*b2)"}};
  EXPECT_THAT(refusal_of({{"task", "committee"}, {"learner", "perceptron"}}),
              HasSubstr("learner: perceptron needs labels of +-1, and this teacher gives others"));
  EXPECT_THAT(refusal_of(changed(signs, {{"learner", "adatron"}, {"noise", 0.1}})),
              HasSubstr("the noise makes these real"));
  EXPECT_THAT(refusal_of(signs.with("learner", "bayes")),
              HasSubstr("model: bayes assumes a likelihood"));
  EXPECT_THAT(refusal_of({{"task", "committee"}, {"learner", "batch-map"}, {"model", "logistic"}}),
              HasSubstr("model: the model logistic cannot describe the labels"));
  EXPECT_THAT(refusal_of(changed(signs, {{"learner", "formula"}, {"rule", "y*r"}})),
              ::testing::StartsWith("rule: "));
  EXPECT_THAT(refusal_of({{"task", "linear"}, {"learner", "network"}, {"M", 2.0}}),
              HasSubstr("M: the task linear has one teacher"));
}

}  // namespace
}  // namespace learnsweep::test
