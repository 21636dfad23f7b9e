#include "learnsweep/theory/audit.hpp"

#include <cmath>

#include <gtest/gtest.h>

#include "learnsweep/models/exact_mean.hpp"
#include "learnsweep/models/rule.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

const Point kAudited{{"task", "perceptron"}, {"learner", "perceptron"}, {"N", 100.0}};

Audit audit_of(const Point& changes, const Catalog& models = catalog()) {
  return audit(models, models.build(changed(kAudited, changes)).point, 5, 1);
}

std::string report(const Audit& audit) {
  return audit.lipschitz.explanation + '\n' + audit.drift.explanation + '\n' +
         audit.growth.explanation;
}

TEST(Audit, FindsTheUsualLearnersSelfAveraging) {
  for (const Point& changes :
       std::vector<Point>{{},
                          {{"learner", "hebb"}, {"q0", 0.0}, {"eta_decay", 1.0}},
                          {{"learner", "bayes-scalar"}},
                          {{"learner", "sgd"}, {"task", "linear"}},
                          {{"learner", "sgd"}, {"task", "axis"}},
                          {{"learner", "bayes-scalar"}, {"task", "axis"}, {"q0", 0.1}, {"r0", 0.1}},
                          {{"learner", "sgd"}, {"task", "committee"}},
                          {{"inputs", "binary"}},
                          {{"inputs", "mixed"}, {"atom", "teacher"}}}) {
    const Audit result = audit_of(changes);
    EXPECT_EQ(result.convergence, Convergence::mean_square) << changes.describe() << '\n'
                                                            << report(result);
  }
}

TEST(Audit, FindsNoLipschitzConstantAtZero) {
  const Audit result = audit_of({{"inputs", "mixed"}, {"atom", "teacher"}, {"q0", 0.0}});
  EXPECT_EQ(result.lipschitz.holds, false) << report(result);
  EXPECT_EQ(result.drift.holds, true) << report(result);
  EXPECT_EQ(result.convergence, Convergence::no_guarantee);
}

TEST(Audit, AsksHeavyTailedInputsForAFourthMoment) {
  const Point student{{"inputs", "student-t"}};
  EXPECT_EQ(audit_of(student.with("dof", 2.5)).growth.holds, false);
  EXPECT_NE(audit_of(student.with("dof", 3.5)).growth.holds, true);
  EXPECT_EQ(audit_of(student.with("dof", 8.0)).growth.holds, true);
}

TEST(SlowAudit, JudgesHeavyTailsAlikeWithAnySeed) {
  for (std::uint64_t seed = 2; seed < 6; ++seed) {
    for (const std::string learner : {"perceptron", "hebb"}) {
      const auto growth = [&](double dof) {
        const Point changes{{"learner", learner}, {"inputs", "student-t"}, {"dof", dof}};
        return audit(catalog(), catalog().build(changed(kAudited, changes)).point, 5, seed).growth;
      };
      EXPECT_EQ(growth(2.5).holds, false) << learner;
      EXPECT_NE(growth(3.5).holds, true) << learner;
      EXPECT_EQ(growth(8).holds, true) << learner;
    }
  }
}

TEST(Audit, FindsTheWalkGrowingTooFastUnlessConfined) {
  const Audit unconfined = audit_of({{"task", "walk"}});
  EXPECT_EQ(unconfined.growth.holds, false);
  EXPECT_EQ(unconfined.convergence, Convergence::in_probability) << report(unconfined);
  const Audit confined = audit_of({{"task", "walk"}, {"confine", 2.0}});
  EXPECT_EQ(confined.convergence, Convergence::mean_square) << report(confined);
  EXPECT_EQ(audit_of({{"task", "walk"}, {"q0", 2.0}}).convergence, Convergence::no_guarantee);
}

Audit audit_of_rule(const std::string& rule, double eta = 0.3) {
  return audit_of({{"task", "linear"}, {"learner", "formula"}, {"rule", rule}, {"eta", eta}});
}

TEST(Audit, FindsAGrowthThatIsOnlyALittleTooFast) {
  const Verdict growth = audit_of_rule("(y - h)*(1 + q)^0.05", 1).growth;
  EXPECT_EQ(growth.holds, false);
  const auto exponent = std::ranges::find(growth.evidence, "exponent", &Verdict::Numbers::name);
  EXPECT_NEAR(exponent->values.at(0), 2.2, 0.05);
}

TEST(Audit, FindsAJumpBetweenItsFixedPlaces) {
  EXPECT_EQ(audit_of_rule("(y - h)*(1 + (q < 0.8))").lipschitz.holds, false);
}

TEST(SlowAudit, PassesNoRuleThatBreaksACondition) {
  for (const char* rule : {"(y - h)*(1 + q)^0.002", "(y - h)*log(log(3 + q))", "(y - h)/sqrt(q)",
                           "if(alpha > 3, (y - h)^3/100, y - h)"}) {
    for (const double eta : {0.3, 1.2})
      EXPECT_NE(audit_of_rule(rule, eta).growth.holds, true) << rule << " at " << eta;
  }
  EXPECT_NE(audit_of_rule("(y - h)*(1 + abs(q - 0.8)^0.8)").lipschitz.holds, true);
  EXPECT_EQ(audit_of_rule("(y - h)*(1 + abs(q - 0.8))").lipschitz.holds, true);
  const Point series{{"task", "committee"}, {"learner", "sgd"}, {"activation", "tanh"}};
  EXPECT_EQ(audit_of(series).lipschitz.holds, true);
  // The rule's noise hides its mean.
  EXPECT_EQ(audit_of_rule("y - h + 1000*(h^2 - q)", 1e-9).drift.holds, std::nullopt);
}

struct CubicRule {
  Pack operator()(const Pack& h, const Pack& y) const { return 0.01 * (y - h * h * h); }
};

/// Steps 5% further at any finite N than it tells the theory.
class TwoFacedLearner final : public FieldLearner {
  void respond(const Stimulus& stimulus, const Response& response) const override {
    for (std::size_t i = 0; i < stimulus.count; ++i) {
      response.force[i] = stimulus.label[i] * (stimulus.inverse_size > 0 ? 1.05 : 1);
    }
  }
};

TEST(Audit, JudgesModelsThatItHasNeverSeen) {
  Catalog models = standard_catalog();
  add_rule<CubicRule>(models, "cubic", "");
  models.add(LearnerEntry{"two-faced", "", {"classification"}, [](Keys& keys) {
                            return make_field_process(keys, [](const auto& /*model*/) {
                              return std::make_unique<TwoFacedLearner>();
                            });
                          }});
  EXPECT_EQ(audit_of({{"learner", "cubic"}}, models).growth.holds, false);
  EXPECT_EQ(audit_of({{"learner", "two-faced"}}, models).drift.holds, false);
}

TEST(Audit, LeavesUnjudgedWhatHasNoOrderParametersOrNoFlow) {
  EXPECT_EQ(audit_of({{"learner", "bayes"}}).growth.holds, std::nullopt);
  const Audit conditioned = audit_of({{"condition", 10.0}});
  EXPECT_EQ(conditioned.lipschitz.holds, std::nullopt);
  EXPECT_EQ(conditioned.growth.holds, true);
}

std::vector<MeanAtStep> walk_means(double size, double q0) {
  const Model model = catalog().build(Point{{"task", "walk"}, {"N", size}, {"q0", q0}});
  return dynamic_cast<const ExactMean&>(*model.process).exact_mean();
}

TEST(WalkMean, MatchesTheReference) {
  const std::vector reference{-0.60205999, -0.39963979, -0.29874315, -0.23587528,
                              -0.19204776, 3.64652403,  36.43640369};
  const auto means = walk_means(4, 0);
  for (std::size_t i = 0; i < reference.size(); ++i)
    EXPECT_NEAR(means[i].log10_mean, reference[i], 1e-8);
}

TEST(WalkMean, IsEquation23AfterOneStepAndNeverBelowItsBound) {
  for (const double q0 : {0.0, 0.3, 1.0, 2.5}) {
    const auto means = walk_means(3, q0);
    EXPECT_NEAR(means[0].log10_mean, std::log10(q0 + (q0 - 1) * (q0 - 1) / 3), 1e-12);
    for (std::size_t i = 0; i < 8; ++i)
      EXPECT_GE(means[i].log10_mean, means[i].log10_lower_bound - 1e-9);
  }
}

TEST(WalkMean, DivergesAtLargeNWithinAFewDozenSteps) {
  const MeanAtStep last = walk_means(1e4, 0).back();
  EXPECT_LT(last.step, 50);
  EXPECT_GT(last.log10_lower_bound, 1e12);
}

}  // namespace
}  // namespace learnsweep::test
