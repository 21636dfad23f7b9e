#include <cmath>

#include <gmock/gmock.h>

#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {
namespace {

Point pooled(const Point& changes = {}) {
  return changed({{"task", "linear"},
                  {"learner", "sgd"},
                  {"N", 20.0},
                  {"pool", 0.5},
                  {"q0", 0.0},
                  {"eta", 0.7}},
                 changes);
}

TEST(Pool, LeavesTheHalfOfTheTeacherThatItDoesNotSpan) {
  for (const char* order : {"shuffled", "random"}) {
    const Experiment run(pooled({{"order", order}}), {0, 400}, 400);
    EXPECT_TRUE(agrees(mean_of(run.sample("eg_train", 0)), 0.5));
    EXPECT_TRUE(agrees(mean_of(run.sample("eg", 1)), 0.25));
    EXPECT_THAT(run.sample("eg_train", 1), ::testing::Each(::testing::Lt(1e-12)));
  }
}

TEST(Pool, OffLineLearnersSeeEachExampleOnce) {
  const Experiment run({{"task", "linear"},
                        {"learner", "batch-map"},
                        {"noise", 0.5},
                        {"N", 10.0},
                        {"pool", 2.0},
                        {"order", "random"}},
                       {1, 2, 7}, 3);
  EXPECT_NE(run.sample("eg", 0), run.sample("eg", 1));
  EXPECT_THAT(run.sample("eg", 2),
              ::testing::Pointwise(::testing::DoubleNear(1e-9), run.sample("eg", 1)));
}

// Hebb's rule adds up its examples, so the order within a pass does not matter to it.
TEST(Pool, ShowsEachExampleWithItsOwnNoiseOnceInEachShuffledPass) {
  const Point hebb{{"task", "perceptron"}, {"learner", "hebb"}, {"N", 37.0},
                   {"pool", 3.0},          {"flip", 0.3},       {"q0", 0.0}};
  const Experiment shuffled(hebb, {3, 12}, 1);
  EXPECT_NEAR(shuffled.sample("q", 1)[0], 16 * shuffled.sample("q", 0)[0], 1e-9);
  EXPECT_NEAR(shuffled.sample("r", 1)[0], 4 * shuffled.sample("r", 0)[0], 1e-9);
  const Experiment random(hebb.with("order", "random"), {3, 12}, 1);
  EXPECT_GT(std::abs(random.sample("r", 1)[0] - 4 * random.sample("r", 0)[0]), 1e-6);
}

TEST(Pool, NeedsNoMemoryAndPausesWithoutChangingABit) {
  EXPECT_EQ(estimate(setup_of(pooled({{"pool", 1e9}}), {1})).working_bytes,
            estimate(setup_of(pooled(), {1})).working_bytes);
  const Experiment whole(pooled({{"noise", 0.2}}), {0.3, 9}, 1);
  Trajectory paused;
  EXPECT_GT(simulate_with_pauses(std::vector{Assignment{&whole.setup, &paused}}), 0);
  EXPECT_TRUE(same_bits(paused.values, whole.trajectories[0].values));
}

}  // namespace
}  // namespace learnsweep::test
