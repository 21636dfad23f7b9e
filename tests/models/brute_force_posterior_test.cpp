// At N = 2 the posterior can be integrated over the plane.
#include <numbers>

#include "models/posterior_tools.hpp"

namespace learnsweep::posterior_tools {
namespace {

struct Moments {
  Numbers mean;
  Numbers covariance;
};

/// Of a normal prior times the examples' likelihoods times exp(−damping |w|²/2). In polar
/// coordinates, with panels that end on every example's decision line.
Moments integrate(const Moments& prior, std::span<const Pupil::Lesson> lessons,
                  const Likelihood& model, double damping = 0) {
  constexpr double kHalfTurn = std::numbers::pi;
  Numbers edges;
  for (int i = 0; i <= 16; ++i) edges.push_back(i * kHalfTurn / 8);
  for (const auto& [x, label] : lessons) {
    const double line = std::fmod(std::atan2(x[1], x[0]) + 1.5 * kHalfTurn, kHalfTurn);
    edges.insert(edges.end(), {line, line + kHalfTurn});
  }
  std::ranges::sort(edges);
  std::vector<Node> angles;
  for (std::size_t i = 1; i < edges.size(); ++i) add_panel(angles, edges[i - 1], edges[i]);
  std::vector<Node> radii;
  for (int i = 0; i < 14; ++i) add_panel(radii, i / 2.0, (i + 1) / 2.0);

  const Numbers& c = prior.covariance;
  const double determinant = c[0] * c[3] - c[1] * c[2];
  double mass = 0;
  Moments sums{Numbers(2), Numbers(4)};
  for (const Node& angle : angles) {
    for (const Node& radius : radii) {
      const std::array w{radius.x * std::cos(angle.x), radius.x * std::sin(angle.x)};
      const double u = w[0] - prior.mean[0];
      const double v = w[1] - prior.mean[1];
      double log = -(c[3] * u * u - 2 * c[1] * u * v + c[0] * v * v) / (2 * determinant) -
                   damping * radius.x * radius.x / 2;
      for (const auto& [x, label] : lessons) {
        log += model.log_density(label, w[0] * x[0] + w[1] * x[1]);
      }
      const double weight = angle.weight * radius.weight * radius.x * std::exp(log);
      mass += weight;
      for (std::size_t i = 0; i < 2; ++i) sums.mean[i] += weight * w[i];
      for (std::size_t i = 0; i < 4; ++i) sums.covariance[i] += weight * w[i / 2] * w[i % 2];
    }
  }
  for (double& value : sums.mean) value /= mass;
  for (std::size_t i = 0; i < 4; ++i) {
    sums.covariance[i] = sums.covariance[i] / mass - sums.mean[i / 2] * sums.mean[i % 2];
  }
  return sums;
}

Moments belief_of(const Pupil& pupil) {
  return {pupil.observe("w"), pupil.observe("C")};
}

Point labelled(const char* task, double noise, double flip = 0) {
  return {{"task", task}, {"N", 2.0}, {"noise", noise}, {"flip", flip}};
}

TEST(BruteForcePosterior, EachStepOfBayesHasTheMomentsOfEquation3) {
  const Point axis{{"task", "axis"}, {"N", 2.0}, {"signal", 0.8}};
  for (const Point& point :
       {labelled("perceptron", 0), labelled("perceptron", 0.5), labelled("perceptron", 0, 0.1),
        labelled("perceptron", 0.5, 0.1), labelled("logistic", 0.3), labelled("logistic", 0.3, 0.1),
        labelled("linear", 0.8), axis.with("potential", "shift"),
        axis.with("potential", "clusters")}) {
    Pupil pupil(changed(point, {{"learner", "bayes"}, {"q0", 0.2}}));
    for (int step = 0; step < 3; ++step) {
      const Moments before = belief_of(pupil);
      pupil.teach(1);
      const Moments exact = integrate(before, std::span(pupil.lessons()).last(1), pupil.model(),
                                      point.text("task") == "axis" ? 0.8 * 0.8 : 0);
      const Moments after = belief_of(pupil);
      EXPECT_LT(largest_difference(after.mean, exact.mean), 1e-8) << point.describe();
      EXPECT_LT(largest_difference(after.covariance, exact.covariance), 1e-8) << point.describe();
    }
  }
}

TEST(BruteForcePosterior, OneSimulatedStepWithoutNoiseHalvesThePrior) {
  const Ensemble ensemble(labelled("perceptron", 0).with("learner", "bayes"), {0.5}, 4);
  for (const Trajectory& run : ensemble.runs) {
    EXPECT_NEAR(ensemble.values(run, "q")[0], std::numbers::inv_pi, 1e-12);
    EXPECT_NEAR(ensemble.values(run, "c")[0], 1 - std::numbers::inv_pi, 1e-12);
  }
}

/// Medians over samples of the examples: of the mean's error in posterior standard deviations, and
/// of the covariance's relative error in the Frobenius norm.
struct Errors {
  double mean;
  double covariance;
  int missing;
};

Errors errors_of(const Point& point, int examples, int samples) {
  Numbers means;
  Numbers covariances;
  for (int replica = 0; replica < samples; ++replica) {
    Pupil pupil(point, replica);
    const Moments prior = belief_of(pupil);
    pupil.teach(examples);
    const Moments found = belief_of(pupil);
    if (std::isnan(found.mean[0])) continue;
    const Moments exact = integrate(prior, pupil.lessons(), pupil.model());
    const Numbers& c = exact.covariance;
    const double u = found.mean[0] - exact.mean[0];
    const double v = found.mean[1] - exact.mean[1];
    means.push_back(
        std::sqrt((c[3] * u * u - 2 * c[1] * u * v + c[0] * v * v) / (c[0] * c[3] - c[1] * c[2])));
    double difference = 0;
    double norm = 0;
    for (std::size_t i = 0; i < 4; ++i) {
      difference += std::pow(found.covariance[i] - c[i], 2);
      norm += c[i] * c[i];
    }
    covariances.push_back(std::sqrt(difference / norm));
  }
  std::ranges::sort(means);
  std::ranges::sort(covariances);
  return {means[means.size() / 2], covariances[means.size() / 2],
          samples - static_cast<int>(means.size())};
}

TEST(BruteForcePosterior, PropagationIsCloserThanOnePass) {
  const Point point = labelled("perceptron", 0.5);
  const Errors batch = errors_of(point.with("learner", "batch-bayes"), 10, 5);
  EXPECT_LT(batch.mean, 0.01);
  EXPECT_LT(batch.covariance, 0.1);
  EXPECT_LT(batch.mean, errors_of(point.with("learner", "bayes"), 10, 5).mean / 3);
}

// docs/bayesian-learning.md quotes the largest of these errors, with noise and without.
TEST(SlowBruteForcePosterior, TheErrorOfBatchBayesIsAsDocumented) {
  struct Row {
    Point point;
    int examples;
    Errors documented;
  };
  for (const auto& [point, examples, documented] :
       {Row{labelled("perceptron", 0.5), 4, {0.0019, 0.027, 0}},
        Row{labelled("perceptron", 0.5), 20, {0.0036, 0.097, 0}},
        Row{labelled("logistic", 0.5), 4, {0.0016, 0.0059, 0}},
        Row{labelled("logistic", 0.5), 20, {0.0039, 0.051, 0}},
        Row{labelled("perceptron", 0.5, 0.1), 4, {0.0063, 0.023, 0}},
        Row{labelled("perceptron", 0.5, 0.1), 20, {0.027, 0.15, 0}},
        Row{labelled("perceptron", 0), 4, {0.060, 0.21, 0}},
        Row{labelled("perceptron", 0), 20, {0.13, 0.49, 0}},
        Row{labelled("perceptron", 0, 0.1), 4, {0.050, 0.12, 0}},
        Row{labelled("perceptron", 0, 0.1), 20, {0.13, 0.41, 3}}}) {
    SCOPED_TRACE(point.describe() + " t=" + std::to_string(examples));
    const Errors errors = errors_of(point.with("learner", "batch-bayes"), examples, 41);
    // The rows have two digits.
    EXPECT_NEAR(errors.mean, documented.mean, 0.05 * documented.mean);
    EXPECT_NEAR(errors.covariance, documented.covariance, 0.05 * documented.covariance);
    EXPECT_EQ(errors.missing, documented.missing);
  }
}

}  // namespace
}  // namespace learnsweep::posterior_tools
