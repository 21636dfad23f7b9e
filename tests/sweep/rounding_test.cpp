#include "models/catalog/rounding.hpp"

#include <cmath>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "learnsweep/sweep/sweep.hpp"

namespace learnsweep {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Sweep sweep_in(const std::string& text, const std::vector<std::string>& overrides = {}) {
  static const Catalog catalog = standard_catalog();
  return parse_sweep(catalog, text, "s.yaml", overrides);
}

Sweep hebb_with(const std::string& keys, const std::string& alpha = "[0, 1]") {
  return sweep_in(
      fmt::format("alpha: {}\nsweep: {{task: perceptron, learner: hebb, {}}}", alpha, keys));
}

std::vector<double> column_of(const Sweep& sweep, const std::string& key) {
  std::vector<double> values;
  for (const Request& request : sweep.requests) values.push_back(request.point.number(key));
  return values;
}

TEST(Rounding, MakesARangeEqualToItsValuesTypedInFull) {
  // Powers of two include 2^-18, which lies halfway between two numbers of 12 digits.
  for (const double base : {2.0, 3.0, std::sqrt(10.0), 1.01}) {
    std::string typed;
    for (int i = -30; i <= 20; ++i) typed += fmt::format(", {}", std::pow(base, i));
    const Sweep sweep = hebb_with(
        fmt::format("N: 10, alpha_max: 0, eta: [{{from: {}, to: {}, points: 51, spacing: log}}{}]",
                    std::pow(base, -30), std::pow(base, 20), typed));
    EXPECT_EQ(sweep.requests.size(), 51) << base;
  }
}

TEST(Rounding, KeepsDifferentNumbersApart) {
  EXPECT_THAT(column_of(hebb_with("alpha_max: 0, N: [1e15, 999999999999999]"), "N"),
              ElementsAre(1e15, 1e15 - 1));
  EXPECT_EQ(
      hebb_with("N: 10, alpha_max: 0, eta: [0, 1e-300, 1e-20, 1, 1.00000000001]").requests.size(),
      5);
  EXPECT_EQ(hebb_with("N: 10, r0: [0, 1e-17, 0.5]").requests.size(), 3);
}

TEST(Rounding, FindsTheZeroThatASeriesMisses) {
  EXPECT_THAT(column_of(hebb_with("N: 10, r0: [0, -0.3, 5.551115123125783e-17, 0.3]"), "r0"),
              ElementsAre(0, -0.3, 0.3));
}

TEST(Rounding, IsForgivenInCountsAndAtBounds) {
  const Sweep sweep = hebb_with("N: 1000.0000000000001, flip: 0.5000000000000001");
  EXPECT_THAT(column_of(sweep, "N"), ElementsAre(1000));
  EXPECT_THAT(column_of(sweep, "flip"), ElementsAre(0.5));
  EXPECT_THROW(hebb_with("N: 100000000000000.5"), InputError);
}

TEST(Rounding, MergesGridsAndGivesAValueOneSpelling) {
  const Sweep sweep = sweep_in(R"(
alpha: [0, 1]
sweep:
  - {task: perceptron, learner: hebb, N: 10, eta: 0.3}
  - {task: perceptron, learner: hebb, N: [10, 20], eta: 0.30000000000000004, replicas: 7})");
  EXPECT_THAT(column_of(sweep, "eta"), ElementsAre(0.3, 0.3));
  EXPECT_EQ(sweep.requests[0].replicas, 7);
}

TEST(Rounding, LeavesAStudentTheNoiseOfItsTeacher) {
  const Sweep sweep = sweep_in(R"(
alpha: [0, 1]
sweep:
  - {task: perceptron, learner: hebb, N: 10, noise: 0.3}
  - {task: perceptron, learner: bayes-scalar, N: 10, noise: 0.30000000000000004})");
  const Point& student = sweep.requests.at(1).point;
  EXPECT_EQ(student.number("model_noise"), student.number("noise"));
}

TEST(Rounding, ComparesMatricesByElement) {
  const Sweep sweep = sweep_in(R"(
alpha: [0, 1]
sweep:
  {task: committee, learner: sgd, N: 10, K: 1, M: 1, start: [
    {Q: [[0.3]], R: [[-0.1]]}, {Q: [[0.30000000000000004]], R: [[-0.09999999999999998]]},
    {Q: [[0.3]], R: [[0.1]]}, {Q: [[0.3]], R: [[0]]}, {Q: [[0.3]], R: [[1e-17]]}]})");
  EXPECT_EQ(sweep.requests.size(), 4);
}

TEST(Rounding, MergesTimesAndReachesTheLastOne) {
  EXPECT_THAT(hebb_with("N: 10", "[0.30000000000000004, 0.3, 0]").protocol.alpha,
              ElementsAre(0, 0.3));
  const Sweep sweep = hebb_with("N: 10, alpha_max: 0.3", "[0.30000000000000004, 1]");
  EXPECT_EQ(sweep.requests[0].alpha_max, 0.30000000000000004);
}

TEST(SmallSteps, AreRefusedUnderTheKeyThatMakesThem) {
  for (const auto& [keys, blamed] : std::vector<std::pair<std::string, std::string>>{
           {"N: 1e12, weight_decay: {from: 0, to: 0.01, points: 101}", "weight_decay"},
           {"N: 1e6, eta: 1e-10", "eta"},
           {"N: 1e6, eta: 1e-11, engine: full", "eta"},
           {"N: 1e6, q0: 1e20", "eta"},
           {"N: 1e6, schedule: 1e-10/(1 + alpha)", "eta"},
           {"N: 1e6, eta_decay: 1, eta_time: 1e-9", "eta"}}) {
    EXPECT_THAT([&keys = keys] { hebb_with(keys); },
                testing::ThrowsMessage<InputError>(
                    AllOf(HasSubstr(blamed + ": at N = "), HasSubstr("rounding distorts"))))
        << keys;
  }
  for (const char* grid : {"{task: perceptron, learner: bayes-scalar, N: 1e15}",
                           "{task: committee, learner: network, N: 1e6, eta_output: 1e-9}"}) {
    EXPECT_THAT([&] { sweep_in(std::string("alpha: [1]\nsweep: ") + grid); },
                testing::ThrowsMessage<InputError>(HasSubstr("rounding distorts")));
  }
}

TEST(SmallSteps, AreNotSeenWhereNothingIsLost) {
  for (const char* keys :
       {"N: 1e9, weight_decay: 0.01", "N: 1e15, eta: 0", "N: 1e15, alpha_max: 0",
        "N: 1e3, eta_decay: 100", "N: 1e6, eta: 1e-10, q0: 0", "N: 1e6, eta: 1e-8, batch: 100",
        "N: 1e6, eta: 1e-9, engine: full", "N: 1e6, schedule: exp(-100*alpha)",
        "N: 1e6, eta: 1e-10, schedule: 1e10"}) {
    EXPECT_THAT(hebb_with(keys).warnings, IsEmpty()) << keys;
  }
}

TEST(Omit, TakesMatricesOnly) {
  const std::string text = "alpha: [1]\nsweep: {task: committee, learner: sgd, N: 10}\n";
  EXPECT_THAT(sweep_in(text + "omit: [R, Q]").protocol.omit, ElementsAre("Q", "R"));
  EXPECT_THAT(sweep_in(text + "omit: [R, Q]", {"omit=Q"}).protocol.omit, ElementsAre("Q"));
  for (const char* name : {"q", "eg", "theory_Q", "S"}) {
    EXPECT_THROW(sweep_in(text + "omit: " + name), InputError) << name;
  }
}

}  // namespace
}  // namespace learnsweep
