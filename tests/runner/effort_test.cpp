#include "runner/effort.hpp"

#include <gmock/gmock.h>

namespace learnsweep::runner {
namespace {

TEST(TimeLeft, ASlowTheorySaysNothingOfTheTrajectories) {
  const Effort effort{.theory = {.estimated = 0.01, .spent = 60},
                      .trajectories = {.estimated = 1, .spent = 2}};
  EXPECT_NEAR(time_left(effort, 62, 0.01, 2).value_or(0), 2, 0.05);
}

TEST(TimeLeft, IsSharedByTheBusyThreadsUnlessOneBlockIsLonger) {
  Effort effort{.trajectories = {.estimated = 40, .spent = 80}};
  EXPECT_NEAR(time_left(effort, 10, 0, 100).value_or(0), 15, 0.05);
  effort += {.longest_left = 50};
  EXPECT_EQ(time_left(effort, 10, 0, 100), 50);
  EXPECT_EQ(time_left({}, 10, 0, 100), std::nullopt);
}

}  // namespace
}  // namespace learnsweep::runner
