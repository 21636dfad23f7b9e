#include "models/averages/slope_table.hpp"

#include <cmath>
#include <limits>

#include <gtest/gtest.h>

#include "models/likelihoods/entries.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

std::pair<double, double> tabled(const SlopeTable& table, double label, double field,
                                 double variance) {
  std::pair<double, double> slopes;
  table.slopes({1, &label, &field, &variance, &slopes.first, &slopes.second});
  return slopes;
}

TEST(SlopeTable, AgreesWithTheQuadratureEverywhere) {
  for (const auto& [noise, flip] : {std::pair(1.0, 0.0), {0.02, 0.0}, {0.5, 0.1}, {0.5, 1e-6}}) {
    const std::shared_ptr<const Likelihood> exact = make_logistic(noise, flip);
    const SlopeTable table(exact);
    ScalarStream random({}, Purpose::test_sample);
    for (int n = 0; n < 1500; ++n) {
      const double variance = n % 50 == 0 ? 0 : std::exp(14 * random.uniform() - 11);
      const double spread = std::hypot(std::sqrt(variance), noise);
      const double field = spread * std::sinh(1.5 * random.normal());
      const double label = n % 2 == 0 ? 1 : -1;
      const Evidence expected = exact->averaged(label, field, variance);
      const auto [g1, g2] = tabled(table, label, field, variance);
      SCOPED_TRACE(testing::Message() << noise << " " << flip << " " << field << " " << variance);
      ASSERT_NEAR(g1, expected.g1, 1e-8 * (1 / spread + std::abs(expected.g1)));
      ASSERT_NEAR(g2, expected.g2, 1e-8 * (1 / (spread * spread) + std::abs(expected.g2)));
    }
  }
}

TEST(SlopeTable, LeavesWhatLiesOutsideToTheLikelihood) {
  const std::shared_ptr<const Likelihood> exact = make_logistic(1, 0);
  const SlopeTable table(exact);
  EXPECT_EQ(tabled(table, 1, -1e9, 1).first, exact->averaged(1, -1e9, 1).g1);
  EXPECT_EQ(tabled(table, 1, 1, 1e30).first, exact->averaged(1, 1, 1e30).g1);
  EXPECT_TRUE(std::isnan(tabled(table, 1, std::numeric_limits<double>::quiet_NaN(), 0).first));
}

TEST(SlopeTable, GivesATypedLikelihoodTheTrajectoryOfItsClosedForm) {
  const Point common{{"learner", "bayes-scalar"}, {"N", 100.0}, {"noise", 0.5}};
  for (const auto& [task, formula] :
       {std::pair("perceptron", "log(normal_cdf(2*y*h))"), std::pair("linear", "-2*(y - h)^2")}) {
    const Point point = common.with("task", task);
    const Experiment closed(point, {30}, 4);
    const Experiment typed(point.with("model", "formula").with("log_likelihood", formula), {30}, 4);
    for (std::size_t replica = 0; replica < 4; ++replica) {
      for (const char* name : {"r", "c"})
        EXPECT_NEAR(typed.sample(name, 0)[replica], closed.sample(name, 0)[replica], 1e-8) << task;
    }
  }
}

TEST(SlopeTable, IsNotUsedIfTheLabelItselfMatters) {
  const Point point{{"task", "linear"},
                    {"learner", "bayes-scalar"},
                    {"N", 20.0},
                    {"noise", 0.5},
                    {"model", "formula"}};
  const Experiment plain(point.with("log_likelihood", "-(y - h)^2/2"), {40}, 1);
  const Experiment pierced(point.with("log_likelihood", "-(y - h)^2/2 * (y != 0)"), {40}, 1);
  EXPECT_NEAR(pierced.sample("eg", 0)[0], plain.sample("eg", 0)[0], 1e-8);
}

}  // namespace
}  // namespace learnsweep::test
