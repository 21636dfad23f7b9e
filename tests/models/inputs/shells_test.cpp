#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "models/networks/tools.hpp"
#include "support/both_engines.hpp"

namespace learnsweep::test {
namespace {

struct PlainShell {
  double size;
  double variance;
  double teacher_variance;
  double error = 0;  ///< λ times the sum of its components' mean squared errors
};

/// For spectrum j^-a and teacher_spectrum j^-b, with the default edges.
std::vector<PlainShell> plain_shells(double size, int count, double a, double b) {
  std::vector<PlainShell> shells;
  double end = 0;
  double sum = 0;
  for (int shell = 1; shell <= count; ++shell) {
    const double first = end + 1;
    end = std::max(first, std::round(std::pow(size, 1.0 * shell / count)));
    const double j = std::sqrt(first * end);
    shells.push_back({end - first + 1, std::pow(j, -a), std::pow(j, -b)});
    sum += shells.back().size * shells.back().variance;
  }
  for (PlainShell& shell : shells) shell.variance *= size / sum;
  return shells;
}

/// A student at 0 is wrong by the teacher, whose mean share in each shell is sampled here.
void start_from_zero(std::vector<PlainShell>& shells) {
  constexpr int kDraws = 200'000;
  std::seed_seq seed{1};
  std::mt19937_64 random(seed);
  std::vector<double> parts(shells.size());
  for (int draw = 0; draw < kDraws; ++draw) {
    double sum = 0;
    for (std::size_t s = 0; s < shells.size(); ++s) {
      sum += parts[s] = shells[s].variance * shells[s].teacher_variance *
                        std::chi_squared_distribution<>(shells[s].size)(random);
    }
    for (std::size_t s = 0; s < shells.size(); ++s) shells[s].error += parts[s] / sum / kDraws;
  }
}

double mean_linear_error(std::vector<PlainShell> shells, double gain, double noise, double steps) {
  double sum = 1;
  for (std::int64_t step = 0; step < std::llround(steps); ++step) {
    const double kick = sum + noise * noise;
    sum = 0;
    for (PlainShell& shell : shells) {
      const double x = gain * shell.variance;
      sum += shell.error = (1 - 2 * x + 2 * x * x) * shell.error + x * x * shell.size * kick;
    }
  }
  return sum / 2;
}

Point power_law(const Point& changes) {
  return changed({{"task", "linear"},
                  {"learner", "sgd"},
                  {"spectrum", "j^-1.2"},
                  {"teacher_spectrum", "j^-0.3"},
                  {"noise", 0.3},
                  {"eta", 0.5},
                  {"q0", 0.0}},
                 changes);
}

TEST(Shells, GiveTheExactMeanOfLinearRegressionOnBothEngines) {
  const std::vector<double> alpha{0.1, 0.5, 2};
  for (const auto& [size, count] : {std::pair{12.0, 6}, {200.0, 8}}) {
    std::vector<PlainShell> shells = plain_shells(size, count, 1.2, 0.3);
    start_from_zero(shells);
    for (const char* engine : {"reduced", "full"}) {
      const Experiment run(power_law({{"N", size}, {"shells", 1.0 * count}, {"engine", engine}}),
                           alpha, 10'000);
      for (std::size_t time = 0; time < alpha.size(); ++time) {
        const double exact = mean_linear_error(shells, 0.5 / size, 0.3, alpha[time] * size);
        EXPECT_TRUE(agrees(mean_of(run.sample("eg", time)), exact))
            << engine << " at N = " << size << ", alpha = " << alpha[time];
      }
    }
  }
}

TEST(Shells, GiveTheExactMeanWithABillionComponents) {
  std::vector<PlainShell> shells = plain_shells(1e9, 30, 1.2, 0.3);
  start_from_zero(shells);
  const Experiment run(power_law({{"N", 1e9}, {"shells", 30.0}}), {1e-8, 1e-6}, 2000);
  EXPECT_EQ(run.setup.model.engine, Engine::reduced);
  EXPECT_TRUE(agrees(mean_of(run.sample("eg", 0)), mean_linear_error(shells, 0.5e-9, 0.3, 10)));
  EXPECT_TRUE(agrees(mean_of(run.sample("eg", 1)), mean_linear_error(shells, 0.5e-9, 0.3, 1000)));
}

TEST(Spectra, GiveTheExactMeanComponentByComponent) {
  std::vector<PlainShell> components;
  double sum = 0;
  for (int j = 1; j <= 10; ++j) {
    components.push_back({1, std::pow(j, -1.2), std::pow(j, -0.3)});
    sum += components.back().variance;
  }
  for (PlainShell& component : components) component.variance *= 10 / sum;
  start_from_zero(components);
  const Experiment run(power_law({{"N", 10.0}}), {1}, 20'000);
  EXPECT_TRUE(agrees(mean_of(run.sample("eg", 0)), mean_linear_error(components, 0.05, 0.3, 10)));
}

TEST(FixedTeachers, GiveTheExactMeanInTheTheoryAndOnBothEngines) {
  const Point fixed =
      power_law({{"N", 60.0}, {"teacher_spectrum", "1"}, {"teacher_components", "-j^-0.3"}});
  for (const int count : {6, 60}) {
    std::vector<PlainShell> shells = plain_shells(60, count, 1.2, 0.6);
    double total = 0;
    for (PlainShell& shell : shells)
      total += shell.error = shell.size * shell.variance * shell.teacher_variance;
    for (PlainShell& shell : shells) shell.error /= total;
    const double exact = mean_linear_error(shells, 0.5 / 60, 0.3, 30);
    const Point point = count < 60 ? fixed.with("shells", 1.0 * count) : fixed;
    for (const char* engine : {"auto", "full"}) {
      const Experiment run(point.with("engine", engine), {0.5}, 4000);
      EXPECT_NEAR(run.theory("eg", 0), exact, 1e-9) << point.describe();
      EXPECT_TRUE(agrees(mean_of(run.sample("eg", 0)), exact)) << point.describe() << engine;
      const Experiment apart(changed(point, {{"engine", engine}, {"q0", 2.0}, {"r0", 0.3}}), {0.1},
                             4000);
      EXPECT_TRUE(agrees(mean_of(apart.sample("eg", 0)), apart.theory("eg", 0), 1e-3))
          << point.describe();
    }
  }
}

TEST(FixedTeachers, FollowTheFlowOverShells) {
  const Experiment run({{"task", "perceptron"},
                        {"learner", "perceptron"},
                        {"N", 20'000.0},
                        {"shells", 3.0},
                        {"shell_edge", "N*shell/3"},
                        {"spectrum", "exp(-3*j/N)"},
                        {"teacher_components", "j/N"}},
                       {3}, 32);
  EXPECT_TRUE(agrees(mean_of(run.sample("eg", 0)), run.theory("eg", 0), 2e-4));
}

// The shells have 1, 2, 3 and 10 components.
const Point kSmallShells{{"N", 16.0},
                         {"shells", 4.0},
                         {"shell_edge", "shell*(shell + 1)/2"},
                         {"spectrum", "1/j"},
                         {"teacher_spectrum", "1/sqrt(j)"}};

TEST(Shells, AgreeOnBothEnginesForOneField) {
  const Point perceptron =
      changed({{"task", "perceptron"}, {"learner", "perceptron"}, {"noise", 0.3}}, kSmallShells);
  for (const Point& changes :
       std::vector<Point>{{},
                          {{"start", "exact"}, {"r0", 0.4}, {"weight_decay", 0.3}},
                          {{"constraint", "spherical"}},
                          {{"teacher_spectrum", "1"}, {"teacher_components", "cos(j)"}},
                          {{"batch", 3.0}, {"momentum", 0.5}, {"constraint", "projected"}}}) {
    expect_same_on_both_engines(changed(perceptron, changes));
  }
}

TEST(Shells, AgreeOnBothEnginesForANetwork) {
  for (const Point& changes :
       std::vector<Point>{{},
                          {{"start", "random"}, {"constraint", "spherical"}},
                          {{"batch", 3.0}, {"momentum", 0.5}, {"constraint", "spherical"}}}) {
    expect_same_on_both_engines(changed(network(kSmallShells), changes));
  }
}

TEST(Shells, FollowTheirFlowWhereEachIsLarge) {
  const Point wide{{"N", 20'000.0},
                   {"shells", 3.0},
                   {"shell_edge", "N*shell/3"},
                   {"spectrum", "exp(-3*j/N)"},
                   {"teacher_spectrum", "j/N"}};
  const Point perceptron = changed({{"task", "perceptron"}, {"learner", "perceptron"}}, wide);
  for (const Point& point : {perceptron, perceptron.with("constraint", "spherical"),
                             changed(power_law({{"weight_decay", 0.2}}), wide), network(wide)}) {
    const Experiment run(point, {1, 4}, 32);
    for (const char* name : {"q", "eg"}) {
      for (const std::size_t time : {0, 1}) {
        EXPECT_TRUE(agrees(mean_of(run.sample(name, time)), run.theory(name, time), 2e-4))
            << point.describe() << ": " << name;
      }
    }
  }
}

TEST(Shells, PauseWithoutChangingABit) {
  for (const Point& point :
       {power_law({{"N", 900.0}, {"shells", 7.0}}),
        network(changed(kSmallShells, {{"N", 900.0}, {"batch", 7.0}, {"momentum", 0.5}}))}) {
    const Experiment whole(point, {0.5, 3}, 5);
    Trajectory paused{.replica = 3};
    EXPECT_GT(simulate_with_pauses(std::vector{Assignment{&whole.setup, &paused}}), 0);
    EXPECT_TRUE(same_bits(paused.values, whole.trajectories[3].values));
  }
}

}  // namespace
}  // namespace learnsweep::test
