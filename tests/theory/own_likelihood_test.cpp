// The theory of likelihoods that state only their logarithm.
#include <cmath>
#include <numbers>
#include <stdexcept>

#include <gmock/gmock.h>

#include "learnsweep/numerics/special.hpp"
#include "models/averages/evidence_table.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

/// ln P, of the label and the field in units of the noise.
using LogShape = double (*)(double y, double h);

double normal_shape(double y, double h) {
  return -(y - h) * (y - h) / 2 - kLogSqrtTwoPi;
}
double laplace_shape(double y, double h) {
  return -std::abs(y - h) - std::numbers::ln2;
}
double cauchy_shape(double y, double h) {
  return -std::log(std::numbers::pi * (1 + (y - h) * (y - h)));
}
double student_shape(double y, double h) {
  return std::log(8 / (3 * std::numbers::pi)) - 3 * std::log1p((y - h) * (y - h));
}
double uneven_shape(double y, double h) {
  const double spread = 1 + std::tanh(h) / 4;
  return normal_shape(y / spread, h / spread) - std::log(spread);
}
double cauchy_step(double y, double h) {
  return std::log(std::atan2(1, -y * h) / std::numbers::pi);
}

class Shaped final : public Likelihood {
 public:
  Shaped(LogShape shape, double noise, std::int64_t& calls)
      : shape_(shape), noise_(noise), calls_(calls) {}

  [[nodiscard]] double log_density(double y, double h) const override {
    ++calls_;
    return classifies() ? shape_(y, h / noise_) : shape_(y / noise_, h / noise_) - std::log(noise_);
  }
  [[nodiscard]] bool classifies() const override { return shape_ == cauchy_step; }
  [[nodiscard]] double width() const override { return noise_; }

 private:
  LogShape shape_;
  double noise_;
  std::int64_t& calls_;
};

class OwnLikelihood : public ::testing::Test {
 protected:
  learnsweep::Setup own_setup(LogShape shape, const Point& point) {
    models = standard_catalog();
    models.add(LikelihoodEntry{.name = "own",
                               .classifies = shape == cauchy_step,
                               .build = [this, shape](double noise, double) {
                                 return std::make_unique<Shaped>(shape, noise, calls);
                               }});
    return {models, {.alpha = {0, 1, 4}}, {point.with("task", "own")}};
  }

  const Point bayes{{"task", "linear"}, {"learner", "bayes-scalar"}, {"noise", 0.5}, {"N", 100.0}};
  Catalog models;
  std::int64_t calls = 0;
};

TEST_F(OwnLikelihood, TableAgreesWithTheQuadratureInAnyOrder) {
  for (const LogShape shape : {cauchy_step, cauchy_shape, laplace_shape}) {
    const auto exact = std::make_shared<Shaped>(shape, 0.5, calls);
    const auto table = tabulated(exact);
    ASSERT_NE(table, exact);
    for (const double variance : {2.0, 0.03, 1e-4, 0.0}) {
      for (const double field : {-30.0, -1.1, 0.01, 0.98, 4.0}) {
        const Evidence wanted = exact->averaged(1, field, variance);
        const Evidence got = table->averaged(1, field, variance);
        EXPECT_NEAR(got.log, wanted.log, 1e-7);
        EXPECT_NEAR(got.g1, wanted.g1, 1e-7);
        EXPECT_NEAR(got.g2, wanted.g2, 1e-7 * (4 + std::abs(wanted.g2)));
      }
    }
    EXPECT_EQ(table->averaged(1, 0.9, 0.031).g2, tabulated(exact)->averaged(1, 0.9, 0.031).g2);
  }
}

TEST_F(OwnLikelihood, WithNormalNoiseHasTheTheoryOfTheLinearTask) {
  const Point misled{{"model_noise", 0.2}, {"prior_variance", 3.0}, {"q0", 1.0}, {"r0", -0.4}};
  for (const Point& point : {bayes, changed(bayes, misled), bayes.with("learner", "sgd")}) {
    const learnsweep::Setup setup = own_setup(normal_shape, point);
    const auto [columns, note] = predict_with_note(setup);
    EXPECT_EQ(note, "");
    const Columns wanted = predict(setup_of(point, {0, 1, 4}));
    ASSERT_EQ(columns.size(), wanted.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      for (std::size_t time = 0; time < 3; ++time) {
        EXPECT_NEAR(columns[i][time], wanted[i][time], 1e-5 * std::abs(wanted[i][time]) + 1e-9)
            << setup.predictions[i].name << " of " << point.describe();
      }
    }
  }
}

TEST_F(OwnLikelihood, FollowsTheBestCurveWithFewEvaluations) {
  for (const LogShape shape : {cauchy_step, laplace_shape}) {
    const learnsweep::Setup setup = own_setup(shape, bayes);
    calls = 0;
    const Columns columns = predict(setup);
    EXPECT_LT(calls, 20'000'000);
    EXPECT_NEAR(values_of(setup.predictions, columns, "theory_eg", 2)[0],
                values_of(setup.predictions, columns, "theory_eg_online", 2)[0], 1e-6);
  }
}

TEST_F(OwnLikelihood, WithHeavyTailsIsCalledApproximate) {
  EXPECT_THAT(theory_outlook(own_setup(cauchy_shape, bayes)), ::testing::HasSubstr("heavy tails"));
  EXPECT_THAT(theory_outlook(own_setup(cauchy_shape, bayes.with("learner", "bayes"))),
              ::testing::HasSubstr("heavy tails"));
  // With five degrees of freedom, only the fourth moment converges slowly.
  EXPECT_THAT(theory_outlook(own_setup(student_shape, bayes.with("learner", "sgd"))),
              ::testing::HasSubstr("variances"));
  EXPECT_EQ(theory_outlook(own_setup(student_shape, bayes)), "");
  EXPECT_EQ(theory_outlook(own_setup(laplace_shape, bayes)), "");
}

TEST_F(OwnLikelihood, ThatIsNotAdditiveIsCostedAndCanBeInterrupted) {
  EXPECT_FALSE(is_additive(Shaped(uneven_shape, 0.5, calls)));
  const double additive = theory_seconds(own_setup(normal_shape, bayes));
  EXPECT_GT(theory_seconds(own_setup(uneven_shape, bayes)), 30 * additive);
  EXPECT_THROW(predict(own_setup(uneven_shape, bayes), [] { throw std::runtime_error("stop"); }),
               std::runtime_error);
}

}  // namespace
}  // namespace learnsweep::test
