// Optimisers, averaged weights and a drifting teacher, on both engines.
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "learnsweep/engines/example_sources.hpp"
#include "models/networks/tools.hpp"
#include "support/both_engines.hpp"

namespace learnsweep::test {
namespace {

using ::testing::HasSubstr;

/// One weight, with what an optimiser and the averaging keep of it.
struct PlainWeight {
  double w = 0;
  double mean = 0;
  double g = 0;
  double first = 0;
  double second = 0;
};
using PlainOptimiser = std::function<double(PlainWeight& own, double t, double alpha)>;

const std::vector<std::pair<Point, PlainOptimiser>> kPlainOptimisers{
    {{{"optimiser", "nesterov"}, {"momentum", 0.4}},
     [](PlainWeight& own, double, double) {
       own.first = 0.4 * own.first + own.g;
       return own.g + 0.4 * own.first;
     }},
    {{{"optimiser", "sign"}},
     [](PlainWeight& own, double, double) { return std::copysign(1.0, own.g); }},
    {{{"optimiser", "adam"}, {"adam_beta2", 0.95}},
     [](PlainWeight& own, double t, double) {
       own.first = 0.9 * own.first + 0.1 * own.g;
       own.second = 0.95 * own.second + 0.05 * own.g * own.g;
       return own.first / (1 - std::pow(0.9, t)) /
              (std::sqrt(own.second / (1 - std::pow(0.95, t))) + 1e-8);
     }},
    // Memories that are used before they are defined, by each other and with w.
    {{{"optimiser", "d = g - last/2; m = m/t + last - w/3; last = g - alpha*m/9; d + m - w/5"}},
     [](PlainWeight& own, double t, double alpha) {
       const double d = own.g - own.second / 2;
       own.first = own.first / t + own.second - own.w / 3;
       own.second = own.g - alpha * own.first / 9;
       return d + own.first - own.w / 5;
     }},
    // It does not leave 0 at 0, as the padding of a vector must.
    {{{"optimiser", "m = m/2 + 1/t; tanh(g) + m/4"}}, [](PlainWeight& own, double t, double) {
       own.first = own.first / 2 + 1 / t;
       return std::tanh(own.g) + own.first / 4;
     }}};

constexpr std::size_t kPlainSize = 37;
/// A unit's weights, and last its output weight.
using PlainUnit = std::array<PlainWeight, kPlainSize + 1>;

void add_plain_gradients(std::array<PlainUnit, 2>& units, const Example& example) {
  std::array<double, 2> g{};
  double error = example.teacher_fields[0] * example.teacher_fields[1];
  for (std::size_t k = 0; k < 2; ++k) {
    for (std::size_t j = 0; j < kPlainSize; ++j) g[k] += units[k][j].w * example.x[j];
    g[k] = std::tanh(g[k]);
    error -= units[k].back().w * g[k];
  }
  for (std::size_t k = 0; k < 2; ++k) {
    for (std::size_t j = 0; j < kPlainSize; ++j)
      units[k][j].g += error * units[k].back().w * (1 - g[k] * g[k]) * example.x[j];
    units[k].back().g += error * g[k];
  }
}

void update_plainly(PlainUnit& unit, const PlainOptimiser& optimiser, double batch, double t,
                    bool is_spherical) {
  const double alpha = (t - 1) * batch / kPlainSize;
  const double factor = (2 - alpha / 4) / (1 + alpha) / kPlainSize;
  std::array<double, kPlainSize> change{};
  double radial = 0;
  for (std::size_t j = 0; j < kPlainSize; ++j) {
    change[j] = 0.7 * factor * (optimiser(unit[j], t, alpha) - batch * 0.3 * unit[j].w);
    radial += is_spherical ? change[j] * unit[j].w : 0;
  }
  double length = 0;
  for (std::size_t j = 0; j < kPlainSize; ++j) {
    unit[j].w += change[j] - radial * unit[j].w;
    length += unit[j].w * unit[j].w;
  }
  for (std::size_t j = 0; j < kPlainSize && is_spherical; ++j) unit[j].w /= std::sqrt(length);
  unit.back().w += 0.2 * factor * optimiser(unit.back(), t, alpha);
  for (PlainWeight& weight : unit) {
    weight.mean += (weight.w - weight.mean) / (1 + std::sqrt(t) + alpha);
    weight.g = 0;
  }
}

TEST(Update, IsThatWrittenOutPlainly) {
  const Point base = with_target("b1*b2", {{"N", double{kPlainSize}},
                                           {"activation", "tanh"},
                                           {"eta", 0.7},
                                           {"eta_decay", 1.0},
                                           {"eta_output", 0.2},
                                           {"output_weights", "unit/2"},
                                           {"weight_decay", 0.3},
                                           {"schedule", "2 - alpha/4"},
                                           {"averaging", "1/(1 + sqrt(t) + alpha)"},
                                           {"engine", "full"}});
  constexpr std::int64_t kSteps = 120;
  for (const auto& [keys, optimiser] : kPlainOptimisers) {
    for (const auto& [batch, constraint] :
         {std::pair(1, "none"), {3, "none"}, {1, "spherical"}, {3, "spherical"}}) {
      const Point point =
          changed(base, keys).with("batch", 1.0 * batch).with("constraint", constraint);
      SCOPED_TRACE(point.describe());
      const Experiment run(point, {0, double{kSteps} / kPlainSize}, 1, {"weights"});
      const World world = make_world({1, kPlainSize, 0}, run.setup.process());
      ExampleSource examples(world, run.setup.process().inputs(), {});
      std::array<PlainUnit, 2> units{};
      const auto recorded = [&](std::size_t time, std::size_t k, std::size_t j) {
        return (j < kPlainSize ? run.sample("w", time, k * kPlainSize + j)
                               : run.sample("v", time, k))[0];
      };
      for (std::size_t i = 0; i < 2 * units[0].size(); ++i)
        units[i % 2][i / 2].w = units[i % 2][i / 2].mean = recorded(0, i % 2, i / 2);
      for (std::int64_t step = 0, t = 1; step < kSteps; ++step) {
        add_plain_gradients(units, examples.at(step));
        if ((step + 1) % batch != 0) continue;
        for (PlainUnit& unit : units) {
          update_plainly(unit, optimiser, batch, static_cast<double>(t),
                         constraint == std::string("spherical"));
        }
        ++t;
      }
      for (std::size_t i = 0; i < 2 * units[0].size(); ++i)
        ASSERT_NEAR(recorded(1, i % 2, i / 2), units[i % 2][i / 2].mean, 1e-11) << i;
    }
  }
}

/// A point with some of everything, at an N from 9 to 14 at which both engines serve it.
Point drawn_update(unsigned seed) {
  std::mt19937 dice(seed);
  const auto one_of = [&](const std::vector<Point>& choices) {
    return choices[dice() % choices.size()];
  };
  Point point = one_of({{{"task", "perceptron"}, {"learner", "adatron"}, {"eta", 0.3}},
                        {{"task", "linear"}, {"learner", "sgd"}, {"eta", 0.2}, {"noise", 0.5}},
                        network({{"K", 1.0}, {"M", 3.0}, {"eta", 0.3}, {"eta_output", 0.05}}),
                        network({{"eta", 0.3}, {"eta_output", 0.05}})});
  point = changed(
      point,
      one_of({{{"optimiser", "nesterov"}, {"momentum", 0.5}},
              {{"optimiser", "fast = 0.5*fast + g; slow = (1 - 1/N)*slow + g/N; fast/2 + 2*slow"}},
              {{"optimiser", "m = m/2 + g - w/3; m - w/t"}},
              {{"optimiser", "d = 2*g - last; last = g; d"}},
              {{"optimiser", "a = b/2 + g; b = (a - b)/(1 + t); if(alpha < 1, a, a + b)"}},
              {{"optimiser", "g/sqrt(t) - w"}}}));
  point = changed(point, one_of({{{"averaging", "1/t"}}, {{"averaging", "0.2"}}, {}}));
  point = changed(point, one_of({{}, {{"batch", 2.0}}, {{"batch", 5.0}}}));
  point = changed(point, one_of({{}, {{"weight_decay", 0.3}}, {{"constraint", "spherical"}}}));
  if (seed % 4 == 3) {
    point = changed(point, {{"spectrum", "1/j"}, {"shells", 3.0}});
  } else {
    point = changed(point, one_of({{{"teacher_drift", 0.2}}, {{"teacher_drift", 1.0}}}));
  }
  auto size = static_cast<double>(9 + dice() % 6);
  while (catalog().build(point.with("N", size)).engine != Engine::reduced) ++size;
  return point.with("N", size);
}

TEST(Update, HasOneDistributionOnBothEngines) {
  for (unsigned seed = 0; seed < 12; ++seed) expect_same_on_both_engines(drawn_update(seed));
}

TEST(SlowUpdate, HasOneDistributionOnBothEngines) {
  for (unsigned seed = 12; seed < 200; ++seed) expect_same_on_both_engines(drawn_update(seed));
}

TEST(Update, DriftsAlikeOnBothEnginesWhereThereIsLeastRoom) {
  const Point rule{{"task", "perceptron"}, {"learner", "hebb"}, {"teacher_drift", 0.4}, {"N", 2.0}};
  for (const Point& point :
       {rule, changed(rule, {{"N", 3.0}, {"averaging", "1/t"}}),
        changed(rule, {{"N", 5.0}, {"learner", "bayes-scalar"}, {"noise", 0.5}}),
        network({{"N", 7.0}, {"M", 3.0}, {"teacher_drift", 0.4}})})
    expect_same_on_both_engines(point);
}

TEST(Update, KeepsItsBitsThroughPausesAndInAnyLane) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    for (const std::string engine : {"full", "reduced"}) {
      Point point = changed(drawn_update(seed), {{"N", 300.0}, {"engine", engine}});
      if (engine == "full" && seed % 2 == 0) point.set("optimiser", "adam");
      const Experiment whole(point, {1.01, 30}, 5);
      Trajectory alone{.replica = 3};
      EXPECT_GT(simulate_with_pauses(std::array{Assignment{&whole.setup, &alone}}), 0);
      EXPECT_TRUE(same_bits(alone.values, whole.trajectories[3].values)) << point.describe();
    }
  }
}

const Point kLinearDescent{
    {"task", "linear"}, {"learner", "sgd"}, {"N", 1000.0}, {"noise", 0.5}, {"eta", 0.5}};

TEST(Update, AveragingReachesItsLaw) {
  const Experiment run(changed(kLinearDescent, {{"averaging", "1/t"}, {"r0", 1.0}}), {400}, 64);
  const double law = 0.25 / (2 - 0.5) / 400;
  EXPECT_TRUE(agrees(mean_of(run.sample("eg", 0)), law, 2 / (0.5 * 400) * law));
}

TEST(Update, TheSignOptimiserSettlesAtItsLaw) {
  const Experiment run(changed(kLinearDescent, {{"optimiser", "sign"}, {"N", 200.0}}), {30}, 128);
  // The root of (4η/π) eg = (η²/2) √(2 eg + noise²).
  const double c = std::pow(0.5 * std::numbers::pi / 8, 2);
  const double law = c + std::sqrt(c * c + c * 0.25);
  EXPECT_TRUE(agrees(mean_of(run.sample("eg", 0)), law, 2 * law / 200));
}

TEST(Update, DriftLeavesTheErrorOfItsLaw) {
  const Experiment run(kLinearDescent.with("teacher_drift", 0.1), {30}, 256);
  const double law = (0.1 / (0.5 + 0.1) + 0.5 * 0.25 / 2) / (2 - 0.5);
  EXPECT_TRUE(agrees(mean_of(run.sample("eg", 0)), law, 2 * law / 1000));
}

TEST(Update, TakesTheReducedEngineJustIfTheOptimiserIsLinear) {
  const auto engine = [](const char* optimiser) {
    return catalog().build(kLinearDescent.with("optimiser", optimiser)).engine;
  };
  for (const char* linear : {"nesterov", "-(w - g)/sqrt(t)", "m = m*exp(-alpha) + g; m/(1 - 0.9^t)",
                             "if(t < 9, 0, g)", "idle = idle + g^2; g"})
    EXPECT_EQ(engine(linear), Engine::reduced) << linear;
  for (const char* other : {"sign", "adam", "g + 1", "g + 1/t", "g*w", "1/g", "abs(g)", "t",
                            "if(g > 0, g, 2*g)", "m = m + 1; g + m", "m = m + g^2; g - m"})
    EXPECT_EQ(engine(other), Engine::full) << other;
}

TEST(Update, ATypedOptimiserHasTheBitsOfItsName) {
  const Point point = changed(kLinearDescent, {{"momentum", 0.7}, {"N", 50.0}, {"eta", 0.1}});
  for (const auto& [name, formula] : catalog().find_key("optimiser")->roles.value().formulas) {
    EXPECT_TRUE(
        same_bits(Experiment(point.with("optimiser", name), {2}, 1).trajectories[0].values,
                  Experiment(point.with("optimiser", formula), {2}, 1).trajectories[0].values));
  }
}

TEST(Update, NaNEndsATrajectoryWithTheValues) {
  const auto ending = [](const char* key, const char* formula) {
    const Experiment run(changed(kLinearDescent, {{key, formula}, {"N", 10.0}}), {0, 2}, 2);
    EXPECT_EQ(run.count(Status::diverged), 2) << formula;
    return run.trajectories[1].message;
  };
  EXPECT_THAT(
      ending("optimiser", "m = m + g; sqrt(m)"),
      ::testing::ContainsRegex("optimiser gave NaN at alpha = 0 .* g = -.*, w = .*, m = 0"));
  EXPECT_THAT(ending("optimiser", "g*sqrt(5 - t)"), HasSubstr("NaN at alpha = 0.5 and t = 6"));
  EXPECT_THAT(ending("averaging", "alpha"), HasSubstr("averaging is 1.1 at alpha = 1.1"));
}

TEST(Update, AnAverageDoesNotHideADivergence) {
  for (const char* engine : {"full", "reduced"}) {
    const Experiment run(
        changed(kLinearDescent,
                {{"eta", 9.0}, {"N", 10.0}, {"averaging", "0"}, {"engine", engine}}),
        {200}, 3);
    EXPECT_EQ(run.count(Status::diverged), 3) << engine;
  }
}

// The rule has no scale of its own, so its error stays as it is while the student shrinks for ever.
TEST(Update, AVanishingStudentKeepsItsDirection) {
  const Point point{{"task", "perceptron"}, {"learner", "adatron"}, {"N", 10.0},
                    {"flip", 0.3},          {"momentum", 0.3},      {"batch", 3.0},
                    {"averaging", "0.5"}};
  for (const char* engine : {"full", "reduced"}) {
    const Experiment run(point.with("engine", engine), {60, 6000}, 300);
    EXPECT_LT(std::ranges::max(run.sample("q", 1)), 1e-150);
    EXPECT_TRUE(same_distribution(run.sample("eg", 0), run.sample("eg", 1))) << engine;
  }
}

}  // namespace
}  // namespace learnsweep::test
