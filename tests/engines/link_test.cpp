// A new link of the update serves both engines and checkpoints, with no change to them.
#include <cmath>

#include <gtest/gtest.h>

#include "engines/length_cap.hpp"
#include "models/core/process.hpp"
#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {
namespace {

constexpr double kCap = 1.3;

/// With the learner "capped", which is `learner` with the link.
Catalog catalog_with_cap(const std::string& learner, double lowering) {
  Catalog models = standard_catalog();
  LearnerEntry entry = *std::ranges::find(models.learners(), learner, &LearnerEntry::name);
  entry.name = "capped";
  entry.build = [build = entry.build, lowering](Keys& keys) {
    std::unique_ptr<Process> process = build(keys);
    dynamic_cast<RuleProcess&>(*process).add_link(
        {[=](const LinkPlace& /*place*/) { return std::make_unique<LengthCap>(kCap, lowering); }});
    return process;
  };
  models.add(std::move(entry));
  return models;
}

const std::vector<std::pair<std::string, Point>> kCappedLearners{
    {"hebb", {{"task", "perceptron"}, {"eta", 2.0}}},
    {"hebb", {{"task", "perceptron"}, {"batch", 3.0}, {"momentum", 0.5}}},
    {"network", {{"task", "committee"}, {"eta", 3.0}, {"eta_output", 0.05}, {"noise", 1.0}}}};

Setup capped(const Catalog& models, const Point& point, const char* engine, double size,
             std::vector<double> alpha) {
  return {models,
          {.alpha = std::move(alpha)},
          {point.with("learner", "capped").with("engine", engine).with("N", size)}};
}

TEST(NewLink, ActsAlikeOnBothEngines) {
  for (const auto& [learner, point] : kCappedLearners) {
    SCOPED_TRACE(point.describe());
    const Catalog models = catalog_with_cap(learner, 1);
    const Experiment full(capped(models, point, "full", 20, {3}), 2000);
    const Experiment reduced(capped(models, point, "reduced", 20, {3}), 2000);
    const auto most = kCap * static_cast<double>(full.setup.process().students());
    for (const Experiment* runs : {&full, &reduced})
      EXPECT_NEAR(std::ranges::max(runs->sample("q", 0)), most, 1e-12);
    EXPECT_TRUE(same_distribution(full.sample("eg", 0), reduced.sample("eg", 0)));
    EXPECT_FALSE(full.setup.process().provides("theory_eg"));
  }
}

TEST(NewLink, KeepsWhatItRemembersOverAPause) {
  for (const auto& [learner, point] : kCappedLearners) {
    const Catalog models = catalog_with_cap(learner, 0.999);
    for (const char* engine : {"full", "reduced"}) {
      SCOPED_TRACE(point.describe() + " " + engine);
      const Experiment whole(capped(models, point, engine, 50, {2.02, 6}), 3);
      const learnsweep::Setup shorter = capped(models, point, engine, 50, {2.02});
      Trajectory trajectory{.replica = 2};
      Monitor steady;
      for (const learnsweep::Setup* setup : {&shorter, &whole.setup}) {
        trajectory.status = Status::pending;
        const Assignment assignment{setup, &trajectory};
        simulate({&assignment, 1}, steady, {.keep_full_state = true});
        EXPECT_EQ(trajectory.state.size(), estimate(*setup).state_size);
      }
      EXPECT_LT(whole.sample("q", 1)[2], whole.sample("q", 0)[2]);
      EXPECT_TRUE(same_bits(trajectory.values, whole.trajectories[2].values));
    }
  }
}

}  // namespace
}  // namespace learnsweep::test
