// The learning curves of `bayes` and `batch-bayes`.
#include "models/bounds/opper_curve.hpp"

#include <cmath>
#include <numbers>
#include <random>
#include <stdexcept>

#include <gmock/gmock.h>

#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {
namespace {

using ::testing::HasSubstr;

const Point kOpper{{"task", "perceptron"}, {"learner", "bayes"}, {"N", 1000.0}};

/// One point's theory.
class Predicted {
 public:
  explicit Predicted(Setup setup)
      : setup_(std::move(setup)), prediction_(predict_with_note(setup_)) {}
  Predicted(const Point& point, std::vector<double> alpha)
      : Predicted(setup_of(point, std::move(alpha))) {}

  double operator()(const std::string& name, std::size_t time) const {
    return values_of(setup_.predictions, prediction_.columns, "theory_" + name, time)[0];
  }
  [[nodiscard]] const std::string& note() const { return prediction_.note; }

 private:
  Setup setup_;
  Prediction prediction_;
};

// The values come from a separate solver, and have five digits.
TEST(OpperCurve, MatchesTheKnownValues) {
  using Table = std::vector<std::pair<double, double>>;
  for (const auto& [point, table] : std::vector<std::pair<Point, Table>>{
           {kOpper, {{1, 0.25532}, {4, 0.11092}, {16, 0.03424}}},
           {kOpper.with("noise", 0.5), {{1, 0.28541}, {4, 0.15535}, {16, 0.07375}}},
           {kOpper.with("flip", 0.1),
            {{1, 0.30846}, {3, 0.20529}, {10, 0.09921}, {25, 0.04804}}}}) {
    for (const auto& [alpha, error] : table) {
      const Predicted theory(point, {alpha});
      EXPECT_NEAR(theory("eg", 0), error, 1e-5) << point.describe() << " at " << alpha;
      EXPECT_NEAR(theory("q", 0), std::pow(std::cos(std::numbers::pi * theory("eg", 0)), 2), 1e-12);
      EXPECT_NEAR(theory("r", 0), theory("q", 0), 1e-12);
      EXPECT_NEAR(theory("c", 0), 1 - theory("q", 0), 1e-12);
      EXPECT_EQ(theory.note(), "");
    }
  }
}

TEST(OpperCurve, HasTheRightLimits) {
  EXPECT_NEAR(1e8 * Predicted(kOpper, {1e8})("eg", 0), 0.597163, 1e-6);
  // With noise it ends at the bound, which the off-line curve reaches too.
  const Predicted noisy(kOpper.with("noise", 0.5), {0, 1e8});
  EXPECT_NEAR(noisy("eg", 1) / noisy("eg_batch", 1), 1, 1e-6);
  EXPECT_EQ(noisy("eg", 0), 0.5);
  EXPECT_EQ(noisy("c", 0), 1);
  // The first examples act as in Hebb's rule.
  const Predicted early(kOpper.with("N", 1e12), {1e-10, 1e-7});
  EXPECT_NEAR(early("q", 0) / 1e-10, 2 / std::numbers::pi, 1e-6);
  EXPECT_NEAR(early("q", 1) / 1e-7, 2 / std::numbers::pi, 1e-6);
  EXPECT_EQ(Predicted(kOpper.with("flip", 0.5), {100})("eg", 0), 0.5);
}

// The posterior is Gaussian there, and Λ = α/(noise² + v).
TEST(OpperCurve, IsExactOnTheLinearTask) {
  const std::vector<double> alphas{0.01, 0.5, 0.9, 1.5, 30, 1e6};
  for (const double noise : {1e-5, 0.1, 3.0}) {
    for (const double condition : {1.0, 300.0}) {
      const Point point =
          changed(kOpper, {{"task", "linear"}, {"noise", noise}, {"condition", condition}});
      const Vector spectrum = setup_of(point, {1}).process().inputs().variances(1000);
      const auto mean_left = [&](double precision, int power) {
        double sum = 0;
        for (std::size_t j = 0; j < 1000; ++j) {
          const double variance = spectrum.empty() ? 1 : spectrum[j];
          sum += std::pow(variance, power) / (1 + precision * variance);
        }
        return sum / 1000;
      };
      const Predicted online(point, alphas);
      const Predicted offline(point.with("learner", "batch-bayes"), alphas);
      for (std::size_t i = 0; i < alphas.size(); ++i) {
        double precision = 1;
        for (double stride = 32; stride > 1e-11; stride /= 2) {
          const bool is_short = precision * (noise * noise + mean_left(precision, 1)) < alphas[i];
          precision *= std::exp(is_short ? stride : -stride);
        }
        for (const Predicted* theory : {&online, &offline}) {
          EXPECT_NEAR((*theory)("eg", i) / mean_left(precision, 1), 0.5, 1e-6)
              << point.describe() << " at " << alphas[i];
          EXPECT_NEAR((*theory)("c", i) / mean_left(precision, 0), 1, 1e-6);
        }
      }
    }
  }
}

TEST(OpperCurve, DoesNotDependOnItsStepOrOnOtherTimes) {
  const std::vector<double> alphas{0.3, 2, 7, 40, 1e3, 1e6};
  std::mt19937_64 dice(28);
  const auto power_of_ten = [&](double low, double high) {
    return std::pow(10, low + (high - low) * std::ldexp(static_cast<double>(dice()), -64));
  };
  for (int trial = 0; trial < 4; ++trial) {
    const double noise = trial % 2 == 0 ? 0 : power_of_ten(-3, 1);
    const double flip = 0.5 * power_of_ten(-3, 0);
    const LabelLaw law{catalog().find_likelihood("perceptron")->build(noise, flip), noise};
    const double small = power_of_ten(-6, 0);
    const std::vector<ComponentGroup> spectrum{{1, 2 - small}, {1, small}};
    const auto solve = [&](std::span<const double> times, double step) {
      return opper_curve(
                 law, spectrum, times, [] {}, step)
          .precisions;
    };
    const std::vector<double> usual = solve(alphas, kOpperCurveStep);
    const std::vector<double> fine = solve(alphas, kOpperCurveStep / 2);
    for (std::size_t i = 0; i < alphas.size(); ++i) {
      EXPECT_NEAR(usual.at(i) / fine.at(i), 1, 2e-6)
          << "noise " << noise << ", flip " << flip << " at " << alphas[i];
    }
    EXPECT_EQ(solve(std::span(alphas).subspan(2, 1), kOpperCurveStep).at(0), usual[2]);
  }
}

TEST(OpperCurve, ServesATypedModelJustIfItIsTheTruth) {
  const auto typed = [](const Point& point, const char* formula) {
    return changed(point, {{"model", "formula"}, {"log_likelihood", formula}});
  };
  const Point logistic = changed(kOpper, {{"task", "logistic"}, {"noise", 0.5}});
  const Point linear = logistic.with("task", "linear");
  const Point step = changed(kOpper, {{"task", "formula"}, {"target", "sign(b)"}});
  for (const auto& [point, named] : std::vector<std::pair<Point, Point>>{
           {typed(logistic, "y - softplus(-2*y*h)"), logistic},
           {typed(linear, "-2*(y - h)^2"), linear},
           {typed(changed(linear, {{"task", "formula"}, {"target", "b + 1"}}), "-2*(y - h - 1)^2"),
            linear},
           {step.with("model", "perceptron"), kOpper}}) {
    EXPECT_NEAR(Predicted(point, {30})("c", 0) / Predicted(named, {30})("c", 0), 1, 1e-6)
        << point.describe();
  }
  for (const Point& point :
       {typed(logistic, "-softplus(-2.001*y*h)"), typed(linear, "-2*(y - h)^2 - 1e-3*h^4"),
        step.with("model", "perceptron").with("model_flip", 1e-4),
        step.with("model", "perceptron").with("target", "sign(b1 + b2)")})
    EXPECT_THAT(Predicted(point, {1}).note(), HasSubstr("own likelihood")) << point.describe();
}

/// A user's likelihood, which states only its logarithm.
class OnlyLogarithm final : public Likelihood {
 public:
  explicit OnlyLogarithm(std::unique_ptr<Likelihood> known) : known_(std::move(known)) {}
  [[nodiscard]] double log_density(double y, double h) const override {
    return known_->log_density(y, h);
  }
  [[nodiscard]] bool classifies() const override { return known_->classifies(); }
  [[nodiscard]] double width() const override { return known_->width(); }

 private:
  std::unique_ptr<Likelihood> known_;
};

TEST(OpperCurve, ServesAUsersLikelihood) {
  for (const Point& point : {changed(kOpper, {{"noise", 0.2}, {"flip", 0.05}}),
                             changed(kOpper, {{"task", "linear"}, {"noise", 0.2}})}) {
    const LikelihoodEntry* known = catalog().find_likelihood(point.text("task"));
    Catalog models = standard_catalog();
    models.add(LikelihoodEntry{
        .name = "own", .classifies = known->classifies, .build = [=](double noise, double flip) {
          return std::make_unique<OnlyLogarithm>(known->build(noise, flip));
        }});
    const learnsweep::Setup setup(models, {.alpha = {2, 1e6}}, {point.with("task", "own")});
    const Predicted own(setup);
    const Predicted named(point, {2, 1e6});
    for (const std::size_t time : {0U, 1U})
      EXPECT_NEAR(own("eg", time) / named("eg", time), 1, 1e-6) << own.note();
    EXPECT_THROW(predict(setup, [] { throw std::runtime_error("stop"); }), std::runtime_error);
  }
}

TEST(OpperCurve, GivesTheReasonWhereItDoesNotHold) {
  for (const auto& [changes, reason] : std::vector<std::pair<Point, std::string>>{
           {{{"model_noise", 0.1}}, "own likelihood"},
           {{{"q0", 1.0}}, "true prior"},
           {{{"prior_variance", 2.0}}, "true prior"},
           {{{"teacher_drift", 0.1}}, "fixed teacher"},
           {{{"model_drift", 0.1}}, "forgetting"},
           {{{"pool", 2.0}}, "fresh examples"},
           {{{"task", "mixture"}}, "Gaussian fields"},
           {{{"latent_size", 30.0}}, "features"},
           {{{"inputs", "mixed"}, {"atom", "teacher"}, {"noise", 0.0}}, "inputs are tiny"},
           {{{"spectrum", "j^-2"}}, "few components"},
           {{{"spectrum", "j^-0.2"}, {"teacher_spectrum", "1/j"}}, "not the true one"},
           {{{"inputs", "student-t"}, {"dof", 3.0}}, "heavy tails"},
           {{{"task", "linear"}, {"noise", 1e-4}}, "differ by over 1%"},
           {{{"task", "formula"},
             {"target", "sign(abs(b) - 1)"},
             {"model", "formula"},
             {"log_likelihood", "log(y*(abs(h) - 1) > 0)"}},
            "fixed point"}}) {
    const learnsweep::Setup setup = setup_of(changed(kOpper, changes), {1});
    const auto [columns, note] = predict_with_note(setup);
    EXPECT_THAT(note, HasSubstr(reason)) << changes.describe();
    EXPECT_TRUE(!setup.process().provides("theory_eg") ||
                std::isnan(values_of(setup.predictions, columns, "theory_eg", 0)[0]));
  }
  EXPECT_THAT(Predicted(kOpper, {1, 100}).note(), HasSubstr("From alpha = 100, runs have a c"));
  EXPECT_EQ(Predicted(kOpper.with("N", 1e8), {1, 100}).note(), "");
}

TEST(OpperCurve, GivesMeasuresAndTheOfflineCurve) {
  const Point point = kOpper.with("flip", 0.1);
  const Predicted measured(learnsweep::Setup(
      catalog(), {.alpha = {3}, .measure = {{"wrong", "mean(y*h < 0)"}}}, {point}));
  EXPECT_NEAR(measured("wrong", 0), 0.1 + 0.8 * measured("eg", 0), 1e-6);
  for (const char* inputs : {"gaussian", "mixed"}) {
    const Predicted offline(changed(point, {{"learner", "batch-bayes"}, {"inputs", inputs}}), {3});
    EXPECT_NEAR(offline("eg", 0), offline("eg_batch", 0), 1e-12);
  }
}

/// Fits a line in 1/N through two sizes.
void expect_runs_tend_to_curve(const Point& point, const std::vector<double>& alphas,
                               std::size_t replicas) {
  const Experiment small(point.with("N", 40.0), alphas, 2 * replicas);
  const Experiment large(point.with("N", 80.0), alphas, replicas);
  for (const char* name : {"eg", "q", "r", "c"}) {
    for (std::size_t time = 0; time < alphas.size(); ++time) {
      const auto gap = [&](const Experiment& runs) {
        const auto [value, error] = mean_of(runs.sample(name, time));
        return Measured{value / runs.theory(name, time) - 1, error / runs.theory(name, time)};
      };
      const auto [near, far] = std::pair(gap(large), gap(small));
      // The term in 1/N² is of the order of the square of that in 1/N, or of 1/N itself.
      EXPECT_TRUE(agrees({2 * near.value - far.value, std::hypot(2 * near.error, far.error)}, 0,
                         far.value * far.value + 1.0 / (40 * 40)))
          << name << " at " << alphas[time] << " for " << point.describe();
    }
  }
}

TEST(SlowOpperCurve, IsTheLimitOfTheRuns) {
  for (const Point& point : {kOpper, kOpper.with("noise", 0.5), kOpper.with("flip", 0.1),
                             kOpper.with("inputs", "mixed")})
    expect_runs_tend_to_curve(point, {1, 4, 16}, 600);
  expect_runs_tend_to_curve(changed(kOpper, {{"learner", "batch-bayes"}, {"condition", 20.0}}), {3},
                            200);
  expect_runs_tend_to_curve(changed(kOpper, {{"task", "formula"},
                                             {"target", "sign(b - 0.5)"},
                                             {"model", "formula"},
                                             {"log_likelihood", "log(y*(h - 0.5) > 0)"}}),
                            {1, 4}, 200);
}

TEST(SlowOpperCurve, IsTheLimitOfTheRunsInDrawnCases) {
  std::mt19937_64 dice(28);
  const auto uniform = [&] { return std::ldexp(static_cast<double>(dice()), -64); };
  const auto one_of = [&](const std::vector<Point>& choices) {
    return choices[dice() % choices.size()];
  };
  for (int trial = 0; trial < 10; ++trial) {
    const double noise = 0.05 * std::pow(40, uniform());
    const double flip = 0.3 * std::pow(uniform(), 2);
    const Point task = one_of({{{"flip", flip}},
                               {{"noise", noise}, {"flip", flip}},
                               {{"task", "logistic"}, {"noise", noise}, {"flip", flip}},
                               {{"task", "linear"}, {"noise", noise}}});
    const Point inputs = one_of({{{"inputs", "binary"}},
                                 {{"inputs", "sphere"}},
                                 {{"condition", std::pow(50, uniform())}},
                                 {{"spectrum", "1.2 + sin(j)"}},
                                 {{"spectrum", "exp(-4*j/N)"}, {"shells", 3.0}},
                                 {{"teacher_spectrum", "j^-2"}}});
    expect_runs_tend_to_curve(changed(changed(kOpper, task), inputs), {0.5, 3, 10}, 400);
  }
}

}  // namespace
}  // namespace learnsweep::test
