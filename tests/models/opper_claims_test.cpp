// The claims of Opper's paper, on simulated ensembles.
#include <iostream>
#include <numbers>

#include "models/posterior_tools.hpp"

namespace learnsweep::posterior_tools {
namespace {

const Point kSmallAxis{{"task", "axis"}, {"learner", "bayes"}, {"N", 10.0}};
/// α = 1000 at N = 10.
constexpr double kExamples = 1e4;

/// Also shows the figures, which the documentation quotes.
void expect(const Ensemble& ensemble, std::string_view what, const Mean& mean, double expected,
            double allowance = 0) {
  const testing::AssertionResult result = agrees(mean, expected, allowance);
  std::cout << ensemble.setup.model.point.describe() << "\n    " << what << ": " << result.message()
            << '\n';
  EXPECT_TRUE(result) << what;
}

TEST(OpperClaims, OnLinearRegressionOnLineEqualsOffLine) {
  for (const double size : {10.0, 100.0}) {
    const Point point = changed(kProbit, {{"task", "linear"}, {"N", size}, {"noise", 0.1}});
    const Numbers alpha{0, 0.5, 1, 20};
    const Ensemble online(point, alpha, 2, {"covariance", "weights"});
    const Ensemble batch(point.with("learner", "batch-bayes"), alpha, 2, {"covariance", "weights"});
    for (std::size_t replica = 0; replica < 2; ++replica) {
      for (std::size_t time = 0; time < alpha.size(); ++time) {
        for (const char* name : {"w", "C"}) {
          EXPECT_LT(largest_difference(online.values(online.runs[replica], name, time),
                                       batch.values(batch.runs[replica], name, time)),
                    1e-11);
        }
      }
    }
  }
}

void expect_efficient(const Point& point, std::size_t replicas) {
  const Ensemble ensemble(point, {1000}, replicas, {"error", "fisher_error", "kl_predictive"});
  expect(ensemble, "t fisher_error/N", ensemble.mean("fisher_error").times(kExamples / 10), 1);
  expect(ensemble, "2t kl_predictive/N", ensemble.mean("kl_predictive").times(kExamples / 5), 1);
  expect(ensemble, "error/theory",
         ensemble.mean("error").times(1 / ensemble.theory("theory_error")), 1);
}

void expect_bayes_efficient(std::size_t replicas) {
  expect_efficient(kProbit, replicas);
  expect_efficient(kProbit.with("condition", 100.0), replicas);
  expect_efficient(kProbit.with("task", "logistic"), replicas);
  expect_efficient(kProbit.with("inputs", "sphere"), replicas / 4);
  expect_efficient(kSmallAxis, replicas);
  expect_efficient(changed(kSmallAxis, {{"potential", "clusters"}, {"q0", 0.1}}), replicas / 2);
}

void expect_others_nearly_efficient(std::size_t replicas) {
  for (const char* learner : {"bayes-plugin", "natural-gradient", "batch-ml", "batch-map"}) {
    const Ensemble ensemble(kProbit.with("learner", learner), {1000}, replicas, {"fisher_error"});
    const Mean ratio = ensemble.mean("fisher_error").times(kExamples / 10);
    expect(ensemble, "t fisher_error/N", {ratio.value, 0}, 1, std::max(0.15, 4 * ratio.error));
    EXPECT_LT(ratio.error, 1 / std::sqrt(static_cast<double>(replicas))) << "some run exploded";
  }
}

TEST(OpperClaims, CramerRao) {
  expect_bayes_efficient(64);
  expect_others_nearly_efficient(64);
}

TEST(SlowOpperClaims, CramerRao) {
  expect_bayes_efficient(1500);
  expect_others_nearly_efficient(600);
}

const Point kIgnoringFlips = changed(kProbit, {{"flip", 0.1}, {"model_flip", 0.0}});
constexpr double kLength = 0.4833602;
constexpr double kAcross = 1.932847;
constexpr double kAlong = 1.224352;

void expect_inverse_curvature(std::size_t replicas) {
  // C hardly fluctuates, so its approach to the limit shows: it is still 1% above at α = 1000.
  constexpr double kAlpha = 3e4;
  constexpr double kCorrection = 0.001;
  const Ensemble ensemble(kIgnoringFlips, {kAlpha}, replicas, {"covariance", "weights"});
  const auto along = [&](const Trajectory& run) {
    const Numbers teacher = ensemble.values(run, "teacher");
    const Numbers c = ensemble.values(run, "C");
    double sum = 0;
    for (std::size_t i = 0; i < c.size(); ++i) sum += c[i] * teacher[i / 10] * teacher[i % 10];
    return sum;
  };
  const auto across = [&](const Trajectory& run) {
    return (ensemble.values(run, "c")[0] - along(run)) / 9;
  };
  expect(ensemble, "t C A along", ensemble.mean(along).times(10 * kAlpha * kAlong), 1, kCorrection);
  expect(ensemble, "t C A across", ensemble.mean(across).times(10 * kAlpha * kAcross), 1,
         kCorrection);
}

void expect_sandwich(std::size_t replicas) {
  const Ensemble ensemble(kIgnoringFlips, {1000}, replicas);
  const auto along = [&](const Trajectory& run) {
    return std::pow(ensemble.values(run, "r")[0] - kLength, 2);
  };
  const auto across = [&](const Trajectory& run) {
    return (ensemble.values(run, "q")[0] - std::pow(ensemble.values(run, "r")[0], 2)) / 9;
  };
  expect(ensemble, "t E along", ensemble.mean(along).times(kExamples),
         1.989424 / (kAlong * kAlong));
  expect(ensemble, "t E across", ensemble.mean(across).times(kExamples), 1 / kAcross);

  const Ensemble linear(changed(kProbit, {{"task", "linear"}, {"model_noise", 0.25}}), {1000},
                        replicas, {"kl_plugin", "kl_predictive"});
  expect(linear, "2t kl_plugin/N", linear.mean("kl_plugin").times(kExamples / 5), 4);
  expect(linear, "2t kl_predictive/N", linear.mean("kl_predictive").times(kExamples / 5), 1);
}

TEST(OpperClaims, Unrealizable) {
  expect_inverse_curvature(12);
  expect_sandwich(200);
}

TEST(SlowOpperClaims, Unrealizable) {
  expect_inverse_curvature(48);
  expect_sandwich(4000);
}

/// Means differ from the limit by some multiple of 1/N.
void expect_on_curve(const Ensemble& ensemble, const char* curve) {
  const auto size = static_cast<double>(ensemble.setup.process().size());
  for (std::size_t time = 0; time < ensemble.setup.steps.size(); ++time) {
    expect(ensemble, std::string("eg/") + curve,
           ensemble.mean("eg", time).times(1 / ensemble.theory(curve, time)), 1, 2 / size);
  }
}

void expect_best_curves(double size, std::size_t replicas) {
  const Point scalar = changed(kProbit, {{"learner", "bayes-scalar"}, {"N", size}});
  for (const Point& point : {scalar, scalar.with("noise", 0.0).with("flip", 0.1),
                             scalar.with("task", "logistic"), scalar.with("task", "linear")}) {
    const Ensemble ensemble(point, {1, 10}, replicas);
    expect_on_curve(ensemble, "theory_eg_online");
    expect(ensemble, "c + q", ensemble.mean([&](const Trajectory& run) {
      return ensemble.values(run, "c", 1)[0] + ensemble.values(run, "q", 1)[0];
    }),
           1);
  }
  for (const char* potential : {"shift", "spike", "clusters"}) {
    const Point point =
        changed(scalar, {{"task", "axis"}, {"potential", potential}, {"q0", 0.04}, {"r0", 0.04}});
    expect_on_curve(Ensemble(point, {1, 10}, replicas), "theory_eg_online");
  }

  const Ensemble late(scalar.with("N", size / 50), {2000}, replicas);
  expect(late, "2 J alpha (1 - R)", late.mean([&](const Trajectory& run) {
    return 2 * 1.260226 * 2000 * (1 - std::cos(std::numbers::pi * late.values(run, "eg")[0]));
  }),
         1, 0.01);

  for (const double noise : {0.0, 0.5}) {
    const Point point =
        changed(kProbit, {{"learner", "batch-bayes"}, {"N", 100.0}, {"noise", noise}});
    expect_on_curve(Ensemble(point, {1, 10}, replicas), "theory_eg_batch");
  }
}

TEST(OpperClaims, BestCurves) {
  expect_best_curves(5000, 32);
}

TEST(SlowOpperClaims, BestCurves) {
  expect_best_curves(20000, 128);
}

void expect_noise_free(double size, std::size_t replicas) {
  const Point clean = kProbit.with("noise", 0.0);
  const Ensemble scalar(changed(clean, {{"learner", "bayes-scalar"}, {"N", size}}), {300}, 32);
  expect_on_curve(scalar, "theory_eg_online");
  expect_on_curve(
      Ensemble(changed(clean, {{"learner", "batch-bayes"}, {"N", 40.0}}), {100}, replicas / 2),
      "theory_eg_batch");

  for (const double small : {10.0, 40.0}) {
    const Ensemble full(clean.with("N", small), {300}, replicas);
    const Mean prefactor = full.mean("eg").times(300);
    std::cout << "bayes, N = " << small << ": " << prefactor.value << " ± " << prefactor.error
              << '\n';
    EXPECT_GT(prefactor.value - 3 * prefactor.error, 0.4417);
    EXPECT_LT(prefactor.value + 3 * prefactor.error, 0.8834);
  }
}

TEST(OpperClaims, NoiseFree) {
  expect_noise_free(2000, 100);
}

TEST(SlowOpperClaims, NoiseFree) {
  expect_noise_free(20000, 600);
}

}  // namespace
}  // namespace learnsweep::posterior_tools
