#include <cmath>
#include <fstream>
#include <string>

#include <gtest/gtest.h>

#include "models/likelihoods/formula_likelihood.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

TEST(BentLikelihoods, HaveTheAveragesThatMpmathFinds) {
  std::ifstream table(LEARNSWEEP_SOURCE_DIR "/tests/formula/bent_likelihoods.txt");
  std::string text;
  std::getline(table, text);
  int cases = 0;
  bool classifies = false;
  double label = 0;
  double field = 0;
  double deviation = 0;
  for (Evidence exact;
       table >> classifies >> label >> field >> deviation >> exact.log >> exact.g1 >> exact.g2 &&
       std::getline(table >> std::ws, text);
       ++cases) {
    SCOPED_TRACE(testing::Message()
                 << text << " at " << label << ", " << field << ", " << deviation);
    const Point point{{"log_likelihood", text}};
    Keys keys(catalog(), point);
    const double variance = deviation * deviation;
    const Evidence found = FormulaLikelihood(keys, classifies).averaged(label, field, variance);
    EXPECT_NEAR(found.log, exact.log, 1e-8);
    EXPECT_NEAR(found.g1 * deviation, exact.g1 * deviation, 1e-8);
    EXPECT_NEAR(found.g2 * variance, exact.g2 * variance, 1e-8);
  }
  EXPECT_GE(cases, 96);
}

TEST(BentLikelihoods, KeepTheirCurvatureBesideAKinkWhenTheVarianceIsTiny) {
  const Point point{{"log_likelihood", "-max(0, 1 - y*h)^2"}};
  Keys keys(catalog(), point);
  const FormulaLikelihood likelihood(keys, true);
  // The curvature is −2 below the kink and 0 above, and one deviation below it Φ(1) of that.
  EXPECT_NEAR(likelihood.averaged(1, 1 - 1e-4, 1e-8).g2, -2 * 0.841344746, 1e-4);
}

TEST(BentLikelihoods, AreComputedAgainOnlyIfTheyBendOffCentre) {
  const auto is_corrected = [](const char* task, const char* learner, const char* text) {
    const Point point{{"task", task}, {"learner", learner}, {"N", 10.0},
                      {"noise", 0.5}, {"model", "formula"}, {"log_likelihood", text}};
    return catalog().revisions_of(catalog().build(point).point, false) >= kCorrection;
  };
  EXPECT_TRUE(is_corrected("perceptron", "bayes", "log(0.1 + 0.8*(y*h > noise))"));
  EXPECT_TRUE(is_corrected("linear", "bayes-scalar", "-max(0, abs(y - h) - 1)"));
  EXPECT_FALSE(is_corrected("linear", "sgd", "-max(0, abs(y - h) - 1)"));
  EXPECT_FALSE(is_corrected("linear", "bayes", "-abs(y - h)"));
  EXPECT_FALSE(is_corrected("perceptron", "bayes", "log(0.1 + 0.8*(y*h > 0))"));
  EXPECT_FALSE(is_corrected("logistic", "bayes", "-softplus(-y*h)"));
}

}  // namespace
}  // namespace learnsweep::test
