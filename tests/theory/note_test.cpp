#include <cmath>
#include <functional>

#include <gmock/gmock.h>

#include "support/experiment.hpp"
#include "theory/checked_flow.hpp"

namespace learnsweep::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

const Point kSymmetricCommittee{
    {"task", "committee"}, {"learner", "sgd"}, {"N", 1e15}, {"start", "exact"}, {"r0", 0.0}};
const Point kHebb{{"task", "perceptron"}, {"learner", "hebb"}, {"N", 1000.0}};
const Point kDeltaRule = changed(kHebb, {{"task", "linear"}, {"learner", "sgd"}});

const Point kExploding = changed(kDeltaRule, {{"eta", 3.0}, {"N", 1e9}});

std::string note_of(const Point& point, std::vector<double> alpha) {
  std::string note = predict_with_note(setup_of(point, std::move(alpha))).note;
  EXPECT_LE(note.size(), 256);
  return note;
}

TEST(TheoryNote, IsEmptyForOrdinaryFlows) {
  for (const Point& point :
       {kHebb, kHebb.with("learner", "perceptron"), kHebb.with("learner", "adatron"),
        kHebb.with("learner", "bayes-scalar"), kHebb.with("inputs", "binary"),
        kHebb.with("task", "walk"), kDeltaRule.with("noise", 0.1)}) {
    EXPECT_EQ(note_of(point, {0, 1, 10, 100, 1000}), "") << point.describe();
    EXPECT_EQ(theory_outlook(setup_of(point, {1})), "") << point.describe();
  }
}

TEST(TheoryNote, SaysWhenFluctuationsDecideTheEscape) {
  const Point nearly_symmetric = changed(kSymmetricCommittee, {{"r0", 1e-6}, {"noise", 0.1}});
  EXPECT_THAT(note_of(nearly_symmetric.with("N", 1000.0), {100}), HasSubstr("withheld"));
  EXPECT_TRUE(std::isnan(Experiment(nearly_symmetric.with("N", 1000.0), {100}, 0).theory("eg", 0)));
  EXPECT_EQ(note_of(nearly_symmetric, {0, 1, 10, 100, 1000}),
            "The variances are good only to about 1%.");
}

TEST(TheoryNote, GivesEachMissingFlowItsReason) {
  const Point committee = kSymmetricCommittee.with("r0", 0.1);
  for (const auto& [point, reason] : std::vector<std::pair<Point, std::string>>{
           {kHebb.with("condition", 3.0).with("learner", "bayes-scalar"), "with a rate"},
           {committee.with("condition", 3.0), "needs shells"},
           {committee.with("output_weights", "z"), "output weights"},

           {committee.with("start", "random"), "random start"},
           {changed(committee, {{"learner", "bayes"}, {"noise", 0.1}, {"q0", 1.0}}), "matrix"},
           {kHebb.with("learner", "bayes-diagonal"), "asymptotes"},
           {changed(kDeltaRule, {{"task", "axis"}, {"potential", "spike"}}), "unstable"}}) {
    EXPECT_THAT(note_of(point, {1}), AllOf(StartsWith("No flow"), HasSubstr(reason)));
    EXPECT_EQ(theory_outlook(setup_of(point, {1})), note_of(point, {1}));
  }
}

TEST(TheoryNote, SaysWhereAndWhyTheTheoryFallsShort) {
  EXPECT_THAT(note_of({{"task", "walk"}, {"N", 1000.0}, {"q0", 3.0}}, {0.25, 2}),
              AllOf(StartsWith("The flow ends at alpha = 0.499"), HasSubstr("blows up")));
  // From below, q only nears 1. An error that carries it past 1 makes it blow up.
  const Point walk{{"task", "walk"}, {"N", 1000.0}};
  EXPECT_NEAR(Experiment(walk, {1e12}, 0).theory("q", 0), 1 - 1e-12, 1e-15);
  EXPECT_THAT(note_of(walk, {1e12}), StartsWith("The variances end"));
  EXPECT_THAT(note_of(kExploding, {5, 20}), HasSubstr("The variances end at alpha = 15."));
  EXPECT_THAT(
      note_of(changed(kHebb, {{"learner", "adatron"}, {"q0", 1e-98}, {"weight_decay", 1.0}}), {10}),
      HasSubstr("too small to follow"));
  EXPECT_THAT(note_of(kDeltaRule, {5, 100}), HasSubstr("From alpha = 100, eg is resolved only"));
  EXPECT_EQ(note_of(kDeltaRule, {5}), "");
}

TEST(TheoryNote, NamesTheValuesThatErrorsWouldDecide) {
  // r tends to 1, but is a sum of terms as large as √q.

  const Experiment experiment(kExploding, {5, 50}, 0);
  EXPECT_NEAR(experiment.theory("r", 0), 1, 1e-5);
  EXPECT_TRUE(std::isnan(experiment.theory("r", 1)));
  EXPECT_THAT(note_of(kExploding, {5, 50}), HasSubstr("r is NaN"));

  // q is 1 exactly. Its variance is a difference of terms that the escape has made huge.
  const Point escaping =
      changed(kDeltaRule,
              {{"task", "axis"}, {"potential", "spike"}, {"q0", 0.5}, {"r0", 1e-6}, {"N", 1e15}});
  EXPECT_LT(Experiment(escaping, {50}, 0).theory("var_q", 0), 1e-5);
  // From a tenth of that overlap it is just escaping then, and the terms are a million times
  // larger.
  EXPECT_TRUE(std::isnan(Experiment(escaping.with("r0", 1e-7), {50}, 0).theory("var_q", 0)));
  EXPECT_THAT(note_of(escaping.with("r0", 1e-7), {50}), HasSubstr("var_q is NaN"));
}

TEST(TheoryNote, NamesAnAsymptoteThatDoesNotExist) {
  // On labels without noise, a model with noise has no best vector.
  const Point point = changed(kHebb, {{"learner", "sgd"}, {"model_noise", 1.0}});
  EXPECT_THAT(predict_with_note(setup_of(point, {0, 1}, {"kl_plugin"})).note,
              HasSubstr("theory_kl_plugin"));
  EXPECT_EQ(predict_with_note(setup_of(point.with("noise", 1.0), {0, 1}, {"kl_plugin"})).note, "");
}

TEST(SymmetricPlateau, IsNeverLeftThroughRounding) {
  std::vector<double> alpha;
  for (int i = 0; i <= 40; ++i) alpha.push_back(50.0 * i);
  const Experiment experiment(kSymmetricCommittee, alpha, 0);
  const double plateau = experiment.theory("eg", 2);
  EXPECT_GT(plateau, 0.01);
  for (std::size_t time = 2; time < alpha.size(); ++time) {
    const double eg = experiment.theory("eg", time);
    if (alpha[time] >= 300 && std::isnan(eg)) continue;
    // The flow is still settling on the plateau at the first of these times.
    EXPECT_NEAR(eg / plateau, 1, 5e-3) << alpha[time];
    EXPECT_NEAR(experiment.theory("R", time, 0), experiment.theory("R", time, 1), 1e-4);
  }
  EXPECT_THAT(note_of(kSymmetricCommittee, alpha), HasSubstr("leave the flow"));
  EXPECT_THAT(theory_outlook(experiment.setup), HasSubstr("ln N"));

  // Neither a value nor the end depends on the other times.
  for (std::size_t time = 5; time < 16; ++time) {
    const Experiment alone(kSymmetricCommittee, {alpha[time]}, 0);
    EXPECT_TRUE(same_bits({{alone.theory("eg", 0)}}, {{experiment.theory("eg", time)}}));
  }
}

TEST(LongFlow, KeepsItsStationaryValuesAndTakesFewSteps) {
  const learnsweep::Setup setup =
      setup_of(changed(kDeltaRule, {{"noise", 1.0}, {"eta", 0.5}}), {1e12});
  int evaluations = 0;
  const auto [columns, note] = predict_with_note(setup, [&] { ++evaluations; });
  EXPECT_EQ(note, "");
  EXPECT_NEAR(values_of(setup.predictions, columns, "theory_eg", 0)[0], 0.5 / 3, 1e-7);
  // That covers the flow and its two estimates for a finite size.
  EXPECT_LT(evaluations, 40'000);
}

TEST(LongFlow, FollowsARateThatFallsLate) {
  // The error follows the rate, at η/(4 − 2η).
  const Experiment annealed(
      changed(kDeltaRule, {{"noise", 1.0}, {"eta_decay", 1.0}, {"eta_time", 1e11}}), {1e11}, 0);
  EXPECT_NEAR(annealed.theory("eg", 0), 0.5 / 3, 1e-6);
}

/// A user's flow that starts on its unstable fixed point, up to rounding.
class Saddle final : public Flow {
 public:
  explicit Saddle(std::function<double(double)> growth) : growth_(std::move(growth)) {}

  [[nodiscard]] std::vector<double> start() const override { return {0.1 + 0.2, 0}; }
  void drift(double alpha, std::span<const double> at, std::span<double> rate) const override {
    rate[0] = growth_(alpha) * std::sin(at[0] - 0.3);
    rate[1] = 1 - at[1];
  }
  void report(double /*alpha*/, std::span<const double> /*at*/,
              const Recorder& /*recorder*/) const override {}

 private:
  std::function<double(double)> growth_;
};

TEST(CheckedFlow, EndsBeforeRoundingTipsAnyFlowOffASaddle) {
  const auto expect_end = [](const Saddle& flow, double safe, double tipped) {
    const CheckedFlow checked = solve_checked(flow, std::vector{safe, tipped}, [] {});
    ASSERT_EQ(checked.samples.size(), 1);
    EXPECT_NEAR(checked.samples[0].own.at[0], 0.3, 1e-9);
    EXPECT_EQ(checked.end, OdeEnd::none);
    EXPECT_LT(checked.end_time, tipped);
  };
  expect_end(Saddle([](double) { return 1; }), 10, 35);
  expect_end(Saddle([](double) { return 1e-4; }), 1e5, 3.5e5);
  expect_end(Saddle([](double alpha) { return alpha < 1e6 ? -1 : 1; }), 1e6 - 1, 1e6 + 35);
}

}  // namespace
}  // namespace learnsweep::test
