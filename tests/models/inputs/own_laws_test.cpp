// `eg` for the input laws and regression tasks that users add.
#include <cmath>
#include <memory>
#include <numbers>
#include <random>

#include <gmock/gmock.h>

#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/numerics/special.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

constexpr double kPromisedShare = 0.005;

/// Independent components, even on ±`reach`.
class EvenInputs final : public InputLaw {
 public:
  EvenInputs(double reach, bool declares) : reach_(reach), declares_(declares) {}

  [[nodiscard]] std::string identity() const override { return "even " + to_text(reach_); }
  [[nodiscard]] Components components() const override {
    return declares_ ? Components{.kind = Components::Kind::independent, .kurtosis = -1.2}
                     : Components{};
  }
  void draw(const World& world, VectorStream& stream, ScalarStream& /*shape*/,
            std::span<double> x) const override {
    stream.uniforms(x);
    for (std::size_t j = 0; j < x.size(); ++j)
      x[j] = j < world.size() ? reach_ * (2 * x[j] - 1) : 0;
  }

 private:
  double reach_;
  bool declares_;
};

/// y = slope·h + noise·z
class ScaledLabels final : public Likelihood {
 public:
  ScaledLabels(double slope, double noise) : slope_(slope), noise_(noise) {}

  [[nodiscard]] bool classifies() const override { return false; }
  [[nodiscard]] double width() const override { return noise_; }
  [[nodiscard]] double log_density(double y, double h) const override {
    return -std::pow((y - slope_ * h) / noise_, 2) / 2 - std::log(noise_) - kLogSqrtTwoPi;
  }

 private:
  double slope_;
  double noise_;
};

Experiment with_own_models(const Point& point, double alpha) {
  static const Catalog models = [] {
    Catalog own = standard_catalog();
    const auto add_law = [&](const char* name, double reach, bool declares) {
      own.add(InputEntry{name, "",
                         [=](Keys&) { return std::make_unique<EvenInputs>(reach, declares); }});
    };
    add_law("even", std::numbers::sqrt3, false);
    add_law("declared", std::numbers::sqrt3, true);
    add_law("narrow", 1, false);
    own.add(LikelihoodEntry{
        .name = "halved", .classifies = false, .build = [](double noise, double /*flip*/) {
          return std::make_unique<ScaledLabels>(0.5, noise);
        }});
    return own;
  }();
  return {Setup(models, {1, {alpha}, {"weights"}}, {point}), 2};
}

TEST(OwnInputs, HaveTheirOwnSquaredError) {
  const Experiment run = with_own_models(
      {{"task", "linear"}, {"learner", "sgd"}, {"inputs", "narrow"}, {"N", 6.0}}, 2);
  for (std::size_t replica = 0; replica < 2; ++replica) {
    const double distance = run.sample("q", 0)[replica] - 2 * run.sample("r", 0)[replica] + 1;
    EXPECT_NEAR(run.sample("eg", 0)[replica], distance / 6, kPromisedShare * distance / 6);
  }
}

TEST(OwnInputs, HaveTheirOwnErrorRate) {
  constexpr int kTests = 1'000'000;
  for (const auto& [law, size] : {std::pair{"even", std::size_t{2}}, {"declared", 30}}) {
    const Experiment run = with_own_models({{"task", "perceptron"},
                                            {"learner", "hebb"},
                                            {"inputs", law},
                                            {"N", static_cast<double>(size)}},
                                           2);
    const Columns& columns = run.trajectories[0].values;
    const std::vector<double> w = values_of(run.setup.observables, columns, "w", 0);
    const std::vector<double> teacher = values_of(run.setup.observables, columns, "teacher", 0);
    std::mt19937 random(size);
    double rate = 0;
    for (int n = 0; n < kTests; ++n) {
      double h = 0;
      double b = 0;
      for (std::size_t j = 0; j < size; ++j) {
        const double x = static_cast<double>(random()) - 0x1p31;
        h += w[j] * x;
        b += teacher[j] * x;
      }
      rate += h * b < 0 ? 1.0 / kTests : 0;
    }
    EXPECT_NEAR(run.sample("eg", 0)[0], rate,
                kPromisedShare * rate + 4.5 * std::sqrt(rate / kTests))
        << law;
  }
}

TEST(OwnRegression, ComparesTheAnswerWithTheMeanLabel) {
  const Point task{{"task", "halved"}, {"noise", 0.3}, {"N", 10.0}};
  // Without a model the answer is h, and with the true one it is h/2.
  for (const auto& [learner, slope] : {std::pair{"sgd", 1.0}, {"bayes-plugin", 0.5}}) {
    const Experiment run = with_own_models(task.with("learner", learner), 5);
    const double q = run.sample("q", 0)[0];
    const double r = run.sample("r", 0)[0];
    EXPECT_NEAR(run.sample("eg", 0)[0], (slope * slope * q - slope * r + 0.25) / 2, 1e-6)
        << learner;
  }
}

}  // namespace
}  // namespace learnsweep::test
