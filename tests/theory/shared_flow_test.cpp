#include <gmock/gmock.h>

#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

/// Whether the point at a second size is spared its solution. Either way it must get the same bits.
bool shares_between_sizes(const Point& point, const std::vector<double>& times = {0, 1, 5}) {
  const Setup first = setup_of(point.with("N", 100.0), times);
  const Setup second = setup_of(point.with("N", 1000.0), times);
  int alone = 0;
  int after = 0;
  const Prediction expected = predict_with_note(second, [&] { ++alone; });
  Predictor predictor;
  predictor(first);
  const Prediction found = predictor(second, [&] { ++after; });
  EXPECT_TRUE(same_bits(found.columns, expected.columns)) << point.describe();
  EXPECT_EQ(found.note, expected.note);
  const bool shares = after < alone;
  EXPECT_EQ(shares, flow_family(first) != 0 && flow_family(first) == flow_family(second));
  return shares;
}

TEST(SharedFlow, ServesPointsThatDifferOnlyInSize) {
  EXPECT_TRUE(shares_between_sizes({{"task", "perceptron"}, {"learner", "adatron"}}));
  EXPECT_TRUE(
      shares_between_sizes({{"task", "logistic"}, {"learner", "bayes-scalar"}, {"noise", 0.5}}));
  EXPECT_TRUE(shares_between_sizes(
      {{"task", "committee"}, {"learner", "sgd"}, {"start", "exact"}, {"r0", 0.1}}));
}

TEST(SharedFlow, IsNotUsedWhereTheSizeMatters) {
  const Point hebb{{"task", "perceptron"}, {"learner", "hebb"}};
  EXPECT_FALSE(shares_between_sizes(hebb, {0, 0.123, 5}));
  EXPECT_FALSE(shares_between_sizes(hebb.with("schedule", "1 + alpha/N")));
}

}  // namespace
}  // namespace learnsweep::test
