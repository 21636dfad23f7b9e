#include <cmath>

#include <gmock/gmock.h>

#include "learnsweep/engines/example_sources.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "numerics/matrix.hpp"
#include "support/both_engines.hpp"

namespace learnsweep::test {
namespace {

constexpr std::size_t kFeatures = 7;
constexpr std::int64_t kFeatureSteps = 70;

Point on_features(double latent_size, const Point& changes) {
  return changed({{"task", "linear"},
                  {"learner", "sgd"},
                  {"noise", 0.3},
                  {"N", 1.0 * kFeatures},
                  {"latent_size", latent_size},
                  {"spectrum", "1/j"},
                  {"eta", 0.3}},
                 changes);
}

/// One replica, with all that it can record at the start and after kFeatureSteps examples.
struct FeatureRun {
  explicit FeatureRun(const Point& point)
      : run(point, {0, 1.0 * kFeatureSteps / kFeatures}, 1, {"covariance", "features", "weights"}),
        latent_size(static_cast<std::size_t>(point.number("latent_size"))),
        // This learner is shown the features themselves, and never their principal components.
        plain(setup_of(changed(point, {{"learner", "sgd"}, {"optimiser", "sign"}}), {0})),
        world(make_world({1, kFeatures, 0}, plain.process())),
        examples(world, plain.process().inputs(), plain.process().noise_needs()) {}

  [[nodiscard]] Vector vector(std::string_view name, std::size_t time, std::size_t size) const {
    const auto all = values_of(run.setup.observables, run.trajectories[0].values, name, time);
    Vector first(padded(size));
    std::copy_n(all.begin(), size, first.begin());
    return first;
  }

  /// (F/√D)ᵀ
  [[nodiscard]] Matrix projection() const {
    const Vector entries = vector("feature_matrix", 0, kFeatures * latent_size);
    Matrix columns(latent_size, kFeatures);
    for (std::size_t n = 0; n < kFeatures * latent_size; ++n)
      columns(n % latent_size, n / latent_size) = entries[n] / std::sqrt(latent_size);
    return columns;
  }

  /// E[x xᵀ] for a linear map and the spectrum 1/j.
  [[nodiscard]] Matrix covariance() const {
    const Matrix columns = projection();
    double sum = 0;
    for (std::size_t j = 1; j <= latent_size; ++j) sum += 1.0 / static_cast<double>(j);
    Matrix result(kFeatures, kFeatures);
    for (std::size_t n = 0; n < kFeatures * kFeatures; ++n) {
      for (std::size_t j = 0; j < latent_size; ++j) {
        result(n / kFeatures, n % kFeatures) +=
            columns(j, n / kFeatures) * columns(j, n % kFeatures) *
            static_cast<double>(latent_size) / (sum * static_cast<double>(j + 1));
      }
    }
    return result;
  }

  void expect_final_weights(const Vector& expected) const {
    EXPECT_THAT(vector("w", 1, kFeatures),
                ::testing::Pointwise(::testing::DoubleNear(1e-9), expected))
        << run.setup.model.point.describe();
  }

  Experiment run;
  std::size_t latent_size;
  Setup plain;
  World world;
  ExampleSource examples;
};

double noisy_label(const Example& example) {
  return example.teacher_fields[0] + 0.3 * example.noise.normal;
}

TEST(PrincipalAxes, ComeInOneOrderAndWithOneSign) {
  for (const std::size_t rank : {3, 90}) {
    Matrix factor(70, rank);
    ScalarStream random({}, Purpose::test_sample);
    for (std::size_t n = 0; n < 70 * rank; ++n) factor(n % 70, n / 70) = random.normal();
    Matrix covariance(70, 70);
    add_outer_products(covariance, factor.view(), std::vector(rank, 1.0));
    const PrincipalAxes axes(covariance);
    EXPECT_TRUE(std::ranges::is_sorted(axes.variances(), std::greater{}));
    const Matrix images = symmetric_product(covariance, axes.directions().view());
    for (std::size_t j = 0; j < 70; ++j) {
      const auto axis = axes.directions().column(j);
      EXPECT_NEAR(dot(axis, axis), 1, 1e-13);
      EXPECT_GT(dot(axis, Vector(axis.size(), 1.0)), -1e-13);
      for (std::size_t i = 0; i < 70; ++i)
        EXPECT_NEAR(images(i, j), axes.variances()[j] * axis[i], 1e-11);
    }
  }
}

TEST(Features, AreTheMapOfAProjectionOfTheTeachersInput) {
  for (const Point& changes : std::vector<Point>{{},
                                                 {{"pool", 2.0}},
                                                 {{"inputs", "binary"}},
                                                 {{"feature_map", "tanh"}},
                                                 {{"feature_map", "tanh"}, {"pool", 2.0}}}) {
    FeatureRun own(on_features(3, changes));
    const Matrix columns = own.projection();
    Matrix gram(3, 3);
    add_outer_products(gram, columns.view(), std::vector(kFeatures, 1.0));
    const Cholesky factor(gram);
    for (std::int64_t step = 0; step < kFeatureSteps; ++step) {
      const Example& example = own.examples.at(step);
      Vector u(example.x.begin(), example.x.end());
      if (changes.find("feature_map") != nullptr) {
        for (double& component : u) component = std::atanh(component);
      }
      // With fewer latent components than features, those give the latent input away.
      Vector latent(padded(3));
      for (std::size_t i = 0; i < kFeatures; ++i) scale_and_add(1, latent, u[i], columns.column(i));
      factor.solve(latent);
      for (std::size_t i = 0; i < kFeatures; ++i)
        EXPECT_NEAR(dot(columns.column(i), latent), u[i], 1e-7);
      EXPECT_NEAR(example.teacher_fields[0], dot(own.vector("teacher", 0, 3), latent), 1e-7)
          << changes.describe();
      if (changes.find("inputs") != nullptr) {
        EXPECT_NEAR(std::abs(latent[0]), 1, 1e-9);
      }
    }
  }
}

TEST(Features, TakeThePlainStepsOfSgdAndOfItsSign) {
  for (const double latent_size : {3.0, 7.0, 300.0}) {
    for (const std::string map : {"linear", "relu"}) {
      for (const std::string optimiser : {"sgd", "sign"}) {
        FeatureRun own(on_features(
            latent_size, {{"feature_map", map}, {"optimiser", optimiser}, {"weight_decay", 0.1}}));
        Vector w = own.vector("w", 0, kFeatures);
        for (std::int64_t step = 0; step < kFeatureSteps; ++step) {
          const Example& example = own.examples.at(step);
          const double error = noisy_label(example) - dot(w, example.x);
          for (std::size_t i = 0; i < kFeatures; ++i) {
            const double g = error * example.x[i];
            const double value = optimiser == "sgd" || g == 0 ? g : std::copysign(1.0, g);
            w[i] += 0.3 / kFeatures * (value - 0.1 * w[i]);
          }
        }
        own.expect_final_weights(w);
      }
    }
  }
}

TEST(Features, GiveEveryLearnerWhatItWouldLearnFromThemAsPlainInputs) {
  const Point none{{"q0", 0.0}};
  for (const double latent_size : {3.0, 20.0}) {
    for (const char* learner : {"hebb", "bayes", "bayes-plugin", "bayes-diagonal", "bayes-scalar",
                                "batch-ml", "batch-map", "batch-bayes"}) {
      const Point point = on_features(latent_size, none.with("learner", learner));
      FeatureRun own(point);
      World bare{.key = own.world.key};
      bare.add_teacher({});
      const auto state = own.run.setup.process().start(bare);
      for (std::int64_t step = 0; step < kFeatureSteps; ++step) state->learn(own.examples.at(step));
      const std::vector<Quantity>& quantities = own.run.setup.observables;
      Columns columns = blank_columns(quantities, 1);
      state->observe(kFeatureSteps, Recorder(quantities, columns, 0), [] {});
      for (const char* name : {"w", "C"}) {
        if (!own.run.setup.process().provides(name)) continue;
        const auto expected = values_of(quantities, columns, name, 0);
        EXPECT_TRUE(std::isfinite(expected[0])) << point.describe();
        EXPECT_THAT(values_of(quantities, own.run.trajectories[0].values, name, 1),
                    ::testing::Pointwise(::testing::NanSensitiveDoubleNear(1e-7), expected))
            << name << " of " << point.describe();
      }
    }
  }
}

TEST(Features, GiveTheNaturalGradientTheirCovariance) {
  for (const Point& changes : std::vector<Point>{{}, {{"feature_map", "2*u"}}}) {
    FeatureRun own(on_features(4, changes.with("learner", "natural-gradient")));
    const double gain = changes.find("feature_map") != nullptr ? 4 : 1;
    Vector w(padded(kFeatures));
    for (std::int64_t step = 0; step < kFeatureSteps; ++step) {
      const Example& example = own.examples.at(step);
      Matrix precision = own.covariance();
      for (std::size_t j = 0; j < kFeatures; ++j)
        scale(precision.column(j), gain * static_cast<double>(step) / 0.09);
      precision.add_to_diagonal(kFeatures);
      Vector direction(example.x.begin(), example.x.end());
      Cholesky(precision).solve(direction);
      const double error = noisy_label(example) - dot(w, example.x);
      scale_and_add(1, w, error / (0.09 + dot(direction, example.x)), direction);
    }
    own.expect_final_weights(w);
  }
}

TEST(Features, StartAtTheStatedOverlapsOrSayWhyNot) {
  const Point committee{{"task", "committee"}, {"learner", "network"},
                        {"N", 12.0},           {"start", "exact"},
                        {"r0", 0.2},           {"q0", 0.8}};
  for (const Point& changes : std::vector<Point>{{},
                                                 {{"optimiser", "adam"}},
                                                 {{"inputs", "sphere"}},
                                                 {{"feature_map", "tanh"}},
                                                 {{"latent_size", 5.0}}}) {
    const learnsweep::Setup setup(catalog(), {.alpha = {0}, .omit = {"eg"}},
                                  {changed(on_features(20, committee), changes)});
    const Experiment run(setup, 1);
    for (std::size_t n = 0; n < 4; ++n) {
      EXPECT_NEAR(run.sample("Q", 0, n)[0], n % 3 == 0 ? 0.8 : 0, 1e-9) << changes.describe();
      EXPECT_NEAR(run.sample("R", 0, n)[0], n % 3 == 0 ? 0.2 : 0, 1e-9) << changes.describe();
    }
  }
  EXPECT_NEAR(Experiment(on_features(3, {{"r0", 1.0}}), {0}, 1).sample("eg", 0)[0], 0, 1e-20);
  EXPECT_THAT(Experiment(on_features(300, {{"r0", 0.99}}), {0}, 1).trajectories[0].message,
              ::testing::HasSubstr("Lower r0"));
  EXPECT_THAT(Experiment(on_features(3, committee), {0}, 1).trajectories[0].message,
              ::testing::HasSubstr("too few directions"));
}

TEST(Features, PauseWithoutChangingABit) {
  for (const Point& changes :
       std::vector<Point>{{},
                          {{"optimiser", "adam"}, {"pool", 3.0}},
                          {{"feature_map", "relu"}, {"learner", "natural-gradient"}},
                          {{"spectrum", "1"}, {"teacher_drift", 0.1}}}) {
    const Experiment whole(on_features(50, changes), {0.5, 300}, 2);
    Trajectory paused{.replica = 1};
    EXPECT_GT(simulate_with_pauses(std::vector{Assignment{&whole.setup, &paused}}), 0);
    EXPECT_EQ(paused.status, Status::done) << paused.message;
    EXPECT_TRUE(same_bits(paused.values, whole.trajectories[1].values)) << changes.describe();
  }
}

// A drift too slow to matter makes the program draw c itself.
TEST(Features, HaveOneLawWhetherTheLatentInputIsDrawnOrNot) {
  for (const double latent_size : {4.0, 15.0}) {
    const Point point = on_features(
        latent_size, {{"task", "committee"}, {"learner", "network"}, {"spectrum", "1"}});
    const Experiment joint(point, {3}, 1500);
    const Experiment drawn(point.with("teacher_drift", 1e-30), {3}, 1500, {}, 2);
    for (const char* name : {"q", "eg", "R"})
      EXPECT_TRUE(same_distribution(joint.sample(name, 0), drawn.sample(name, 0))) << name;
  }
}

}  // namespace
}  // namespace learnsweep::test
