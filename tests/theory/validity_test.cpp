// A theory describes its point to 1%, or is withheld.
#include <array>
#include <cmath>
#include <utility>

#include <gmock/gmock.h>

#include "models/inputs/shells.hpp"
#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {
namespace {

const Point kRegression{{"task", "linear"}, {"learner", "sgd"}, {"N", 1e5}};

double theory_eg_at(const Point& point, double alpha) {
  return Experiment(point, {alpha}, 0).theory("eg", 0);
}

void expect_withheld(const Point& point, double alpha, const std::string& reason) {
  const learnsweep::Setup setup = setup_of(point, {alpha});
  const auto [columns, note] = predict_with_note(setup);
  EXPECT_TRUE(std::isnan(values_of(setup.predictions, columns, "theory_eg", 0)[0]))
      << point.describe();
  EXPECT_THAT(note, testing::HasSubstr(reason)) << point.describe();
}

void expect_mean_of_runs(const Point& point, const std::vector<double>& alpha, std::size_t replicas,
                         double share) {
  const Experiment run(point, alpha, replicas);
  for (std::size_t time = 0; time < alpha.size(); ++time) {
    for (const char* name : {"eg", "q"}) {
      const double theory = run.theory(name, time);
      EXPECT_TRUE(agrees(mean_of(run.sample(name, time)), theory, share * theory))
          << name << " at " << alpha[time] << " of " << point.describe();
    }
  }
}

/// The exact mean eg for isotropic inputs and no noise, from q = 1 and r = 0. It follows the mean
/// products of the teacher B, the error D = w − B and the momentum m.
double isotropic_mean(double size, double batch, double eta, double momentum, double decay,
                      double alpha) {
  const double h = batch / size;
  const double b = eta * h * decay;
  double dd = 2;
  double bd = -1;
  double mm = 0;
  double bm = 0;
  double dm = 0;
  for (std::int64_t step = std::llround(alpha / h); step > 0; --step) {
    mm = momentum * (momentum * mm - 2 * h * dm) + h * (h + 1 / size + 1) * dd;
    dm = momentum * dm - h * dd;
    bm = momentum * bm - h * bd;
    dd = (1 - b) * (1 - b) * dd + eta * eta * mm + b * b +
         2 * ((1 - b) * (eta * dm - b * bd) - eta * b * bm);
    bd = (1 - b) * bd + eta * bm - b;
    dm = (1 - b) * dm + eta * mm - b * bm;
  }
  return dd / 2;
}

TEST(FiniteSteps, AreFollowedNearTheCriticalRateAndWithStrongDecay) {
  EXPECT_NEAR(isotropic_mean(1e5, 100, 1.999, 0, 0, 100), 1.226, 1e-3);
  for (const auto& [batch, eta, momentum, decay] : std::vector<std::array<double, 4>>{
           {100, 1.999, 0, 0}, {100, 1, 0, 1900}, {1, 0.0199, 0.99, 0}, {500, 0.1, 0.9, 3}}) {
    const Point point =
        changed(kRegression,
                {{"batch", batch}, {"eta", eta}, {"momentum", momentum}, {"weight_decay", decay}});
    EXPECT_NEAR(theory_eg_at(point, 100) / isotropic_mean(1e5, batch, eta, momentum, decay, 100), 1,
                0.01)
        << point.describe();
  }
}

TEST(FiniteSteps, MayBeCountless) {
  const Point point =
      changed(kRegression, {{"N", 1e12}, {"momentum", 0.9}, {"eta", 0.1}, {"noise", 0.5}});
  EXPECT_NEAR(theory_eg_at(point, 1), 0.125 + 0.875 * std::exp(-1), 1e-6);
  EXPECT_NEAR(theory_eg_at(point, 1e5), 0.125, 1e-6);
}

TEST(FiniteSteps, AreFollowedWithALongMemory) {
  const Point memory{{"N", 2500.0}, {"batch", 50.0}, {"momentum", 0.95}, {"eta", 0.05}};
  const Point rule = changed(memory, {{"task", "perceptron"}, {"learner", "adatron"}});
  const Point committee = changed(memory, {{"task", "committee"},
                                           {"learner", "network"},
                                           {"start", "exact"},
                                           {"r0", 0.3},
                                           {"eta_output", 0.02}});
  for (const Point& point :
       {changed(rule, {{"eta_decay", 1.0}, {"weight_decay", 2.0}}),
        changed(rule, {{"constraint", "spherical"}, {"schedule", "if(alpha < 1, 1, 0.3)"}}),
        committee.with("constraint", "projected")})
    expect_mean_of_runs(point, {0.5, 3}, 128, 0.003);
}

TEST(Theory, StaysForSmallSystemsAtOrdinaryRates) {
  for (const double size : {10.0, 1000.0}) {
    for (const double eta : {0.5, 1.5}) {
      const Point point = changed(kRegression, {{"N", size}, {"eta", eta}});
      EXPECT_NEAR(theory_eg_at(point, 10) / std::exp(-10 * eta * (2 - eta)), 1, 1e-4);
      EXPECT_NEAR(theory_eg_at(point.with("noise", 1.0), 1000), eta / (4 - 2 * eta), 1e-5);
    }
  }
}

TEST(Theory, IsWithheldWhereSingleStepsAddUp) {
  const Point point = kRegression.with("eta", 1.999);
  EXPECT_GT(isotropic_mean(1e4, 1, 1.999, 0, 0, 100) / std::exp(-0.1999), 1.05);
  expect_withheld(point.with("N", 1e4), 100, "withheld");
  EXPECT_NEAR(theory_eg_at(point.with("N", 1e6), 100), std::exp(-0.1999), 1e-5);
}

TEST(Theory, IsWithheldForHeavyTails) {
  const Point point = changed(
      kRegression,
      {{"learner", "formula"}, {"rule", "(y - h)/x2"}, {"inputs", "student-t"}, {"N", 2000.0}});
  expect_withheld(point.with("dof", 2.5), 2, "heavy tails");
  EXPECT_NEAR(theory_eg_at(point.with("dof", 8.0), 2), std::exp(-2), 1e-5);
}

TEST(Theory, IsWithheldWhereFewComponentsOrNoisyOutputsDecide) {
  expect_withheld({{"task", "perceptron"},
                   {"learner", "perceptron"},
                   {"N", 1e6},
                   {"shells", 12.0},
                   {"spectrum", "j^-2"}},
                  1, "few components");
  expect_withheld({{"task", "committee"},
                   {"learner", "network"},
                   {"N", 2500.0},
                   {"start", "exact"},
                   {"r0", 0.3},
                   {"eta_output", 300.0}},
                  1, "over 1%");
}

TEST(Theory, HasVariancesOnlyWhereTheyAreRight) {
  // The leading term is a hundredth of the next.
  const Experiment critical(changed(kRegression, {{"N", 2500.0}, {"eta", 1.99}}), {0.5}, 0);
  EXPECT_TRUE(std::isfinite(critical.theory("eg", 0)));
  EXPECT_TRUE(std::isnan(critical.theory("var_eg", 0)));

  // The students' parts across the teachers cancel, which leaves S singular.
  const Experiment singular({{"task", "committee"},
                             {"learner", "network"},
                             {"activation", "linear"},
                             {"N", 5000.0},
                             {"start", "exact"},
                             {"r0", 0.3},
                             {"eta", 0.25}},
                            {4, 12, 24}, 0);
  // The sum of the students is one linear student at twice the rate η, and N Var(eg) is
  // 2α (2η − η²)² eg². Later the cancellation leaves it no digits.
  for (const auto& [time, alpha] : {std::pair(0, 4.0), std::pair(1, 12.0)}) {
    const double error = singular.theory("eg", time);
    EXPECT_NEAR(singular.theory("var_eg", time) / (2 * alpha * 0.75 * 0.75 * error * error), 1,
                0.01);
  }
  EXPECT_TRUE(std::isnan(singular.theory("var_eg", 2)));
}

const Point kSteepSpectrum = changed(kRegression, {{"spectrum", "j^-2"}, {"noise", 0.1}});

TEST(ExactMean, DivergesWithTheFirstComponent) {
  const Point point =
      changed(kSteepSpectrum, {{"N", 1e6}, {"shells", 12.0}, {"q0", 0.0}, {"eta", 1.5}});
  const learnsweep::Setup setup = setup_of(point, {1});
  const std::span<const Shell> shells = setup.process().inputs().shells();
  std::vector<double> errors = mean_shares(shells, true);
  double sum = 1;
  for (int step = 0; step < 1000; ++step) {
    const double kick = std::exchange(sum, 0) + 0.01;
    for (std::size_t s = 0; s < shells.size(); ++s) {
      const double x = 1.5e-6 * shells[s].variance;
      sum += errors[s] =
          (1 - 2 * x + 2 * x * x) * errors[s] + x * x * static_cast<double>(shells[s].size) * kick;
    }
  }
  EXPECT_NEAR(sum / 4e12, 1, 0.25);
  EXPECT_NEAR(theory_eg_at(point, 1e-3) / (sum / 2), 1, 1e-9);
}

TEST(ExactMean, IsThatOfRunsFromEachStart) {
  const Point small = changed(kSteepSpectrum, {{"N", 40.0}, {"eta", 0.3}});
  for (const Point& changes : std::vector<Point>{
           {{"N", 6.0}},
           {{"r0", 0.5}, {"teacher_spectrum", "1/j"}, {"schedule", "if(alpha < 1, 1, 0.2)"}},
           {{"start", "random"}, {"shells", 5.0}, {"batch", 2.0}, {"weight_decay", 0.3}},
           {{"shells", 5.0}, {"momentum", 0.6}, {"eta", 0.1}, {"weight_decay", 1.0}}})
    expect_mean_of_runs(changed(small, changes), {0.5, 2}, 10'000, 1e-3);
}

TEST(ExactMean, IsTheSameInLongStrides) {
  const Point point = changed(kSteepSpectrum, {{"N", 1e9}, {"shells", 8.0}, {"q0", 0.0}});
  const learnsweep::Setup setup = setup_of(point.with("eta", 0.5), {1});
  const std::unique_ptr<Flow> map = setup.process().flow();
  std::vector<double> at = map->start();
  std::vector<double> change(at.size());
  for (int step = 0; step < 300'000; ++step) {
    map->drift(0, at, change);
    for (std::size_t i = 0; i < at.size(); ++i) at[i] += map->stride() * change[i];
  }
  double sum = 0;
  for (std::size_t s = 0; s < 8; ++s) sum += at[s];
  EXPECT_NEAR(theory_eg_at(point.with("eta", 0.5), 3e-4) / (sum / 2), 1, 1e-5);
  EXPECT_TRUE(std::isfinite(theory_eg_at(point.with("eta", 0.5), 1000)));
}

TEST(ExactMean, ServesOnlyMeasuresThatAreLinear) {
  const learnsweep::Setup setup(
      catalog(), {.alpha = {0.1}, .measure = {{"gap", "mean((y - h)^2)"}, {"root", "sqrt(eg)"}}},
      {changed(kSteepSpectrum, {{"N", 100.0}, {"eta", 0.3}})});
  const Experiment run(setup, 0);
  EXPECT_NEAR(run.theory("gap", 0), 2 * run.theory("eg", 0) + 0.01, 1e-6);
  EXPECT_TRUE(std::isnan(run.theory("root", 0)));
}

}  // namespace
}  // namespace learnsweep::test
