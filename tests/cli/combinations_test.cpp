// What `models` lists must run, and what it leaves out must be refused.
#include "cli/combinations.hpp"

#include <gmock/gmock.h>

#include <set>

#include "cli/examples.hpp"

namespace learnsweep::test {
namespace {

using cli::Combination;

/// False if the catalogue refuses the point, which it must do with a key, a reason and a remedy.
bool builds(const Point& point) {
  try {
    static_cast<void>(catalog().build(point));
    return true;
  } catch (const Refusal& refusal) {
    EXPECT_NE(catalog().find_key(refusal.key), nullptr) << point.describe();
    EXPECT_THAT(refusal.problem, ::testing::HasSubstr(" ")) << point.describe();
    EXPECT_THAT(refusal.remedy, ::testing::HasSubstr(" ")) << point.describe();
    return false;
  }
}

void expect_pauses_to_change_no_bit(const Point& point) {
  SCOPED_TRACE(point.describe());
  const Experiment whole(point, {0, 0.35, 1, 2.5}, 2);
  for (const Trajectory& expected : whole.trajectories) {
    Trajectory paused{.replica = expected.replica};
    EXPECT_GT(simulate_with_pauses(std::vector{Assignment{&whole.setup, &paused}}), 0);
    EXPECT_THAT(expected.status, ::testing::AnyOf(Status::done, Status::diverged))
        << expected.message;
    EXPECT_EQ(paused.status, expected.status);
    EXPECT_TRUE(same_bits(paused.values, expected.values));
  }
  EXPECT_GT(whole.count(Status::done), 0);
}

/// The combination's example, with each value of each choice that it reads.
std::vector<Point> variations(const Combination& combination) {
  std::vector<Point> points;
  for (const std::string& name : combination.keys) {
    if (name == "task" || name == "learner" || name == "engine") continue;
    for (const std::string& choice : catalog().find_key(name)->choices) {
      // These have no default. A point that does not read them drops them.
      points.push_back(combination.example->with("dof", 5.0)
                           .with("log_likelihood", combination.task == "linear"
                                                       ? "-log(cosh(y - h))"
                                                       : "-softplus(-y*h)")
                           .with(name, choice));
    }
  }
  return points;
}

TEST(Combinations, RunOnEachListedEngineThroughPausesAndOnNoOther) {
  for (const Combination& combination : combinations()) {
    if (!combination.example) continue;
    EXPECT_THAT(combination.engines, ::testing::Contains("full"));
    for (const char* engine : {"reduced", "full"}) {
      const Point point = combination.example->with("engine", engine);
      const bool listed = std::ranges::count(combination.engines, engine) > 0;
      ASSERT_EQ(builds(point), listed) << point.describe();
      if (listed) expect_pauses_to_change_no_bit(point);
    }
  }
}

TEST(Combinations, RunWithEachInputLawPotentialActivationModelAndStart) {
  std::set<std::pair<std::string, Value>> covered;
  for (const Combination& combination : combinations()) {
    if (!combination.example) continue;
    for (const Point& variation : variations(combination)) {
      for (const char* engine : {"reduced", "full"}) {
        const Point point = variation.with("engine", engine);
        if (!builds(point)) continue;
        expect_pauses_to_change_no_bit(point);
        const Model model = catalog().build(point);
        covered.insert(model.point.values().begin(), model.point.values().end());
      }
    }
  }
  for (const char* key :
       {"task", "learner", "inputs", "potential", "activation", "model", "start"}) {
    for (const std::string& choice : catalog().find_key(key)->choices) {
      EXPECT_TRUE(covered.contains({key, choice})) << key << ": " << choice;
    }
  }
}

TEST(Combinations, ThatAreNotListedAreRefusedWithAReason) {
  int refused = 0;
  for (const Combination& combination : combinations()) {
    if (combination.example) continue;
    ++refused;
    EXPECT_NE(combination.reason, "");
    for (const double noise : {0.0, 0.5}) {
      EXPECT_FALSE(builds({{"task", combination.task},
                           {"learner", combination.learner},
                           {"N", 20.0},
                           {"noise", noise}}));
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace learnsweep::test
