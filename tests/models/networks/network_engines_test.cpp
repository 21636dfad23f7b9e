#include <array>
#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "learnsweep/engines/example_sources.hpp"
#include "models/networks/tools.hpp"
#include "support/both_engines.hpp"

namespace learnsweep::test {
namespace {

TEST(NetworkEngines, AgreeInDistributionWithEverythingTogether) {
  const Point busy = network({{"batch", 3.0},
                              {"momentum", 0.5},
                              {"start", "random"},
                              {"weight_decay", 0.2},
                              {"output_weights", "1 + z/3"},
                              {"teacher_lengths", "unit/2"},
                              {"schedule", "1/(1 + alpha)"}});
  for (const char* constraint : {"none", "projected", "spherical"}) {
    for (const double size : {7.0, 12.0})
      expect_same_on_both_engines(changed(busy, {{"constraint", constraint}, {"N", size}}));
  }
  for (const Point& changes : std::vector<Point>{
           {{"batch", 1.0}, {"inputs", "sphere"}, {"constraint", "spherical"}},
           {{"momentum", 0.0}, {"K", 4.0}, {"batch", 2.0}, {"constraint", "spherical"}},
           {{"momentum", 0.0}, {"batch", 1.0}, {"constraint", "spherical"}},
           {{"K", 3.0}, {"batch", 5.0}, {"loss", "hinge"}}}) {
    // The error rate follows from Q, R and v, and takes far longer than they do.
    expect_same_on_both_engines(changed(busy.with("N", 8.0), changes), {"eg_sign"});
  }
}

TEST(NetworkEngines, AgreeInDistributionForOneField) {
  const Point rule{{"task", "perceptron"},
                   {"learner", "formula"},
                   {"rule", "y*(y*h < sqrt(q)) - r*h/5"},
                   {"N", 7.0},
                   {"eta_decay", 1.0}};
  for (const Point& point :
       {changed(rule, {{"batch", 4.0}, {"momentum", 0.6}}), rule.with("constraint", "spherical"),
        Point{{"task", "axis"}, {"learner", "sgd"}, {"N", 7.0}, {"batch", 2.0}, {"q0", 2.0}},
        with_target("b^2", {{"N", 7.0},
                            {"K", 1.0},
                            {"activation", "u^2"},
                            {"constraint", "projected"},
                            {"weight_decay", 1.0}})}) {
    expect_same_on_both_engines(point);
  }
}

// The update, written out plainly for the same examples.
TEST(NetworkEngines, TakeTheStatedStep) {
  constexpr std::size_t kSize = 6;
  using Plain = std::array<double, kSize>;
  const Point point = with_target("b1*b2 + alpha", {{"N", 6.0},
                                                    {"activation", "tanh"},
                                                    {"batch", 3.0},
                                                    {"momentum", 0.4},
                                                    {"eta", 0.7},
                                                    {"eta_decay", 1.0},
                                                    {"eta_output", 0.2},
                                                    {"output_weights", "unit/2"},
                                                    {"weight_decay", 0.3},
                                                    {"schedule", "2 - alpha/4"},
                                                    {"engine", "full"}});
  for (const std::string constraint : {"none", "projected", "spherical"}) {
    const Experiment run(point.with("constraint", constraint), {0, 14.0 / kSize}, 1, {"weights"});
    const World world = make_world({1, kSize, 0}, run.setup.process());
    ExampleSource examples(world, run.setup.process().inputs(), {});
    const auto product = [](const Plain& a, const auto& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    std::array<Plain, 2> w{};
    std::array<Plain, 2> m{};
    std::array v{0.5, 1.0};
    std::array v_sum{0.0, 0.0};
    for (std::size_t i = 0; i < 2 * kSize; ++i) w[i / kSize][i % kSize] = run.sample("w", 0, i)[0];
    for (std::int64_t first = 0; first < 12; first += 3) {
      for (std::int64_t step = first; step < first + 3; ++step) {
        const Example& example = examples.at(step);
        const std::array g{std::tanh(product(w[0], example.x)),
                           std::tanh(product(w[1], example.x))};
        const double error = example.teacher_fields[0] * example.teacher_fields[1] +
                             static_cast<double>(step) / kSize - v[0] * g[0] - v[1] * g[1];
        for (std::size_t k = 0; k < 2; ++k) {
          for (std::size_t j = 0; j < kSize; ++j)
            m[k][j] += error * v[k] * (1 - g[k] * g[k]) * example.x[j];
          v_sum[k] += error * g[k];
        }
      }
      const double alpha = static_cast<double>(first) / kSize;
      const double factor = (2 - alpha / 4) / (1 + alpha) / kSize;
      for (std::size_t k = 0; k < 2; ++k) {
        Plain change{};
        for (std::size_t j = 0; j < kSize; ++j)
          change[j] = 0.7 * factor * (m[k][j] - 3 * 0.3 * w[k][j]);
        const double radial = constraint == "spherical" ? product(change, w[k]) : 0;
        for (std::size_t j = 0; j < kSize; ++j) w[k][j] += change[j] - radial * w[k][j];
        const double length = constraint == "none" ? 1 : std::sqrt(product(w[k], w[k]));
        for (double& component : w[k]) component /= length;
        for (double& component : m[k]) component *= 0.4;
        v[k] += 0.2 * factor * v_sum[k];
        v_sum[k] *= 0.4;
      }
    }
    for (std::size_t i = 0; i < 2 * kSize; ++i)
      EXPECT_NEAR(run.sample("w", 1, i)[0], w[i / kSize][i % kSize], 1e-12) << constraint;
    EXPECT_NEAR(run.sample("v", 1, 1)[0], v[1], 1e-12);
  }
}

TEST(NetworkEngines, KeepTheirBitsThroughPausesWithinABatchAndInAnyLane) {
  for (const std::string engine : {"full", "reduced"}) {
    for (const Point& changes :
         std::vector<Point>{{},
                            {{"batch", 37.0}, {"momentum", 0.3}, {"constraint", "spherical"}},
                            {{"batch", 11.0}, {"K", 3.0}}}) {
      const Point point = changed(
          network(
              {{"N", 300.0}, {"engine", engine}, {"activation", "tanh"}, {"output_weights", "z"}}),
          changes);
      const Experiment whole(point, {1.01, 60}, 5);
      Trajectory alone{.replica = 3};
      EXPECT_GT(simulate_with_pauses(std::array{Assignment{&whole.setup, &alone}}), 0);
      EXPECT_TRUE(same_bits(alone.values, whole.trajectories[3].values)) << point.describe();
    }
  }
}

TEST(NetworkEngines, StartAtTheOverlapsWithTheUsersTeachers) {
  const Point point = network({{"N", 9.0}, {"teacher_lengths", "unit"}, {"engine", "full"}});
  const Experiment run(point, {0}, 1, {"weights"});
  const auto teachers = values_of(run.setup.observables, run.trajectories[0].values, "teacher", 0);
  const auto w = values_of(run.setup.observables, run.trajectories[0].values, "w", 0);
  EXPECT_NEAR(std::inner_product(teachers.data(), &teachers[9], &teachers[9], 0.0), 0.3 * 2, 1e-14);
  EXPECT_NEAR(std::inner_product(&w[9], &w[9] + 9, &teachers[9], 0.0), 0.3, 1e-14);
  for (std::size_t i = 0; i < 4; ++i)
    EXPECT_NEAR(run.sample("R", 0, i)[0], i % 3 == 0 ? 0.3 : 0, 1e-14);
}

TEST(NetworkEngines, AreChosenAndRefusedWithReasons) {
  EXPECT_EQ(catalog().build(network({{"batch", 8.0}, {"momentum", 0.5}})).engine, Engine::reduced);
  for (const Point& changes : std::vector<Point>{{{"batch", 2.0}, {"inputs", "sphere"}},
                                                 {{"batch", 2.0}, {"rule", "(y - f)/x2"}},
                                                 {{"momentum", 0.5}, {"N", 5.0}}})
    EXPECT_EQ(catalog().build(network(changes)).engine, Engine::full) << changes.describe();
  for (const auto& [key, point] : std::vector<std::pair<std::string, Point>>{
           {"constraint", network({{"constraint", "projected"}, {"q0", 0.0}, {"r0", 0.0}})},
           {"teacher_overlap", network({{"teacher_overlap", -0.6}, {"M", 3.0}})},
           {"teacher_lengths", network({{"teacher_lengths", "unit - 1"}})},
           {"output_weights", network({{"output_weights", "1/(unit - 2)"}})},
           {"loss", network({{"loss", "y^2"}})},
           {"rule", network({{"rule", "q"}})},
           {"M", with_target("b3", {{"M", 2.0}})},
           {"activation", network({{"learner", "bayes"}, {"q0", 1.0}, {"activation", "tanh"}})}}) {
    EXPECT_THAT([&given = point] { std::ignore = catalog().build(given); },
                testing::Throws<Refusal>(testing::Field(&Refusal::key, key)))
        << key;
  }
}

TEST(NetworkEngines, MarkABlowUpAsDiverged) {
  for (const std::string engine : {"full", "reduced"}) {
    for (const Point& changes :
         std::vector<Point>{{{"batch", 3.0}},
                            {{"momentum", 0.5}},
                            {{"constraint", "projected"}, {"eta_output", 50.0}}}) {
      const Point point = changed(
          with_target("b^3",
                      {{"N", 10.0}, {"activation", "u^3"}, {"eta", 5.0}, {"engine", engine}}),
          changes);
      EXPECT_EQ(Experiment(point, {0, 100}, 3).count(Status::diverged), 3U) << point.describe();
    }
  }
}

}  // namespace
}  // namespace learnsweep::test
