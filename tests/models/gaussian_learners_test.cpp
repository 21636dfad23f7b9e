// Each learner that keeps a matrix or its examples, against its equations written out plainly.
#include <gmock/gmock.h>

#include "models/posterior_tools.hpp"

namespace learnsweep::posterior_tools {
namespace {

using testing::HasSubstr;

double inner(const Numbers& u, std::span<const double> v) {
  double sum = 0;
  for (std::size_t i = 0; i < u.size(); ++i) sum += u[i] * v[i];
  return sum;
}

void add(Numbers& to, double factor, std::span<const double> u) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * u[i];
}

struct Square {
  Square(std::size_t size, double diagonal) : n(size), entries(n * n) {
    for (std::size_t i = 0; i < n; ++i) entries[i * n + i] = diagonal;
  }

  [[nodiscard]] Numbers times(std::span<const double> x) const {
    Numbers product(n);
    for (std::size_t i = 0; i < n * n; ++i) product[i / n] += entries[i] * x[i % n];
    return product;
  }
  void add_outer(double factor, std::span<const double> u) {
    for (std::size_t i = 0; i < n * n; ++i) entries[i] += factor * u[i / n] * u[i % n];
  }
  /// Gauss–Jordan elimination, for a positive definite matrix.
  [[nodiscard]] Square inverse() const {
    Square result = *this;
    Numbers& a = result.entries;
    for (std::size_t k = 0; k < n; ++k) {
      const double pivot = std::exchange(a[k * n + k], 1);
      for (std::size_t j = 0; j < n; ++j) a[k * n + j] /= pivot;
      for (std::size_t i = 0; i < n; ++i) {
        const double factor = i == k ? 0 : std::exchange(a[i * n + k], 0);
        for (std::size_t j = 0; j < n; ++j) a[i * n + j] -= factor * a[k * n + j];
      }
    }
    return result;
  }

  std::size_t n;
  Numbers entries;
};

Point probit(const char* learner, double size) {
  return {{"task", "perceptron"}, {"learner", learner}, {"N", size}, {"noise", 0.5}};
}

TEST(GaussianLearners, AreTheExactPosteriorOfLinearRegression) {
  for (const char* learner : {"bayes", "bayes-plugin", "batch-bayes", "batch-map"}) {
    for (const std::size_t n : {3, 70}) {
      Pupil pupil(changed(probit(learner, static_cast<double>(n)),
                          {{"task", "linear"}, {"q0", 0.3}, {"prior_variance", 2.0}}));
      Square precision(n, static_cast<double>(n) / 2);
      Numbers shift = precision.times(pupil.observe("w"));
      pupil.teach(205);
      for (const auto& [x, label] : pupil.lessons()) {
        precision.add_outer(4, x);
        add(shift, 4 * label, x);
      }
      const Square covariance = precision.inverse();
      EXPECT_LT(largest_difference(pupil.observe("w"), covariance.times(shift)), 1e-11) << learner;
      if (!pupil.process().provides("C")) continue;
      EXPECT_LT(largest_difference(pupil.observe("C"), covariance.entries), 1e-13) << learner;
    }
  }
}

TEST(GaussianLearners, BayesEqualsTheUpdateOneExampleAtATime) {
  for (const std::size_t n : {2, 17, 65, 170}) {
    Pupil pupil(probit("bayes", static_cast<double>(n)).with("flip", 0.05));
    pupil.teach(250);
    Numbers w(n);
    Square covariance(n, 1 / static_cast<double>(n));
    for (const auto& [x, label] : pupil.lessons()) {
      const Numbers k = covariance.times(x);
      const Evidence evidence = pupil.model().averaged(label, inner(w, x), inner(k, x));
      add(w, evidence.g1, k);
      covariance.add_outer(evidence.g2, k);
    }
    EXPECT_LT(largest_difference(pupil.observe("w"), w), 1e-12) << n;
    EXPECT_LT(largest_difference(pupil.observe("C"), covariance.entries), 1e-13) << n;
  }
}

TEST(GaussianLearners, PluginAddsToThePrecision) {
  Pupil pupil(probit("bayes-plugin", 6).with("flip", 0.05));
  pupil.teach(100);
  Numbers w(6);
  Square precision(6, 6);
  for (const auto& [x, label] : pupil.lessons()) {
    const Evidence evidence = pupil.model().at(label, inner(w, x));
    precision.add_outer(-std::min(evidence.g2, 0.0), x);
    add(w, evidence.g1, precision.inverse().times(x));
  }
  EXPECT_LT(largest_difference(pupil.observe("w"), w), 1e-12);
  EXPECT_LT(largest_difference(pupil.observe("C"), precision.inverse().entries), 1e-13);
}

TEST(GaussianLearners, DiagonalDropsTheOtherEntries) {
  Pupil pupil(probit("bayes-diagonal", 6).with("condition", 10.0));
  pupil.teach(100);
  Numbers w(6);
  Square covariance(6, 1.0 / 6);
  for (const auto& [x, label] : pupil.lessons()) {
    const Numbers k = covariance.times(x);
    const Evidence evidence = pupil.model().averaged(label, inner(w, x), inner(k, x));
    add(w, evidence.g1, k);
    for (std::size_t i = 0; i < 6; ++i) covariance.entries[7 * i] += evidence.g2 * k[i] * k[i];
  }
  EXPECT_LT(largest_difference(pupil.observe("w"), w), 1e-12);
  EXPECT_LT(largest_difference(pupil.observe("C"), covariance.entries), 1e-13);
}

/// With the prior variance 2.
void forget(Numbers& w, Square& covariance, double drift) {
  const auto n = static_cast<double>(w.size());
  const double kept = std::exp(-drift / n);
  for (double& weight : w) weight *= kept;
  for (double& entry : covariance.entries) entry *= kept * kept;
  for (std::size_t i = 0; i < w.size(); ++i)
    covariance.entries[i * (w.size() + 1)] += (1 - kept * kept) * 2 / n;
}

Point forgetful(const char* learner, std::size_t size, double drift) {
  return changed(probit(learner, static_cast<double>(size)),
                 {{"model_drift", drift}, {"prior_variance", 2.0}, {"q0", 0.3}});
}

TEST(GaussianLearners, ThatForgetAreKalmansFilterOnLinearLabels) {
  const std::vector<std::pair<std::size_t, double>> cases{
      {2, 0.1}, {31, 1e-6}, {64, 3}, {65, 3}, {67, 1e5}, {130, 0.01}, {257, 10}, {259, 1e5}};
  for (const auto& [n, drift] : cases) {
    Pupil pupil(forgetful(n % 2 == 0 ? "bayes-plugin" : "bayes", n, drift).with("task", "linear"));
    Numbers w = pupil.observe("w");
    Square covariance(n, 2 / static_cast<double>(n));
    for (int step = 0; step < 75; ++step) {
      pupil.teach(1);
      const auto& [x, label] = pupil.lessons().back();
      const Numbers k = covariance.times(x);
      const double surprise = inner(k, x) + 0.25;
      add(w, (label - inner(w, x)) / surprise, k);
      covariance.add_outer(-1 / surprise, k);
      forget(w, covariance, drift);
      ASSERT_LT(largest_difference(pupil.observe("w"), w), 1e-13) << n << " " << step;
      ASSERT_LT(largest_difference(pupil.observe("C"), covariance.entries), 1e-14) << n;
    }
  }
}

TEST(GaussianLearners, ThatForgetTakeTheirOwnStepAndThenRelax) {
  constexpr std::size_t kSize = 6;
  for (const std::string learner : {"bayes", "bayes-diagonal", "bayes-scalar"}) {
    Pupil pupil(forgetful(learner.c_str(), kSize, 0.2).with("flip", 0.05));
    Numbers w = pupil.observe("w");
    Square covariance(kSize, 2.0 / kSize);
    pupil.teach(100);
    double trace = 0;
    for (const auto& [x, label] : pupil.lessons()) {
      const Numbers k = covariance.times(x);
      const Evidence evidence = pupil.model().averaged(label, inner(w, x), inner(k, x));
      add(w, evidence.g1, k);
      covariance.add_outer(evidence.g2, k);
      forget(w, covariance, 0.2);
      trace = 0;
      for (std::size_t i = 0; i < kSize; ++i) trace += covariance.entries[i * (kSize + 1)];
      for (std::size_t i = 0; i < kSize * kSize && learner != "bayes"; ++i) {
        if (i % (kSize + 1) != 0) covariance.entries[i] = 0;
      }
      if (learner == "bayes-scalar") covariance = Square(kSize, trace / kSize);
    }
    EXPECT_LT(largest_difference(pupil.observe("w"), w), 1e-12) << learner;
    EXPECT_NEAR(pupil.observe("c")[0], trace, 1e-12) << learner;
  }
}

TEST(GaussianLearners, ForgetAfterTheirFirstStepOnEveryTask) {
  const Point committee{{"task", "committee"}, {"noise", 0.3}, {"q0", 0.4}};
  for (const Point& task :
       std::vector<Point>{committee,
                          committee.with("inputs", "mixed"),
                          {{"task", "axis"}},
                          {{"task", "axis"}, {"potential", "clusters"}, {"q0", 0.4}},
                          {{"task", "axis"}, {"learner", "bayes-scalar"}, {"q0", 0.4}},
                          {{"task", "mixture"}},
                          {{"task", "linear"},
                           {"noise", 0.3},
                           {"learner", "bayes-diagonal"},
                           {"inputs", "mixed"}}}) {
    const Point point = changed({{"learner", "bayes"}, {"N", 5.0}}, task);
    SCOPED_TRACE(point.describe());
    const Ensemble plain(point, {0.2}, 8, {"weights", "covariance"});
    const Ensemble fading(point.with("model_drift", 1.5), {0.2}, 8, {"weights", "covariance"});
    const double kept = std::exp(-1.5 / 5);
    for (std::size_t replica = 0; replica < 8; ++replica) {
      Numbers w = plain.values(plain.runs[replica], "w");
      Numbers covariance = plain.values(plain.runs[replica], "C");
      for (double& weight : w) weight *= kept;
      for (std::size_t i = 0; i < covariance.size(); ++i) {
        covariance[i] *= kept * kept;
        if (i % (w.size() + 1) == 0) covariance[i] += (1 - kept * kept) / 5;
      }
      EXPECT_LT(largest_difference(fading.values(fading.runs[replica], "w"), w), 1e-13);
      EXPECT_LT(largest_difference(fading.values(fading.runs[replica], "C"), covariance), 1e-13);
    }
  }
}

/// t J(w) + N I at N = 4, by the trapezoidal rule.
Square scheduled_precision(const Pupil& pupil, const Numbers& w, double seen) {
  const Vector& variances = pupil.world().variances;
  const auto variance = [&](std::size_t i) { return variances.empty() ? 1 : variances[i]; };
  Numbers axis = w;
  for (std::size_t i = 0; i < 4; ++i) axis[i] *= variance(i);
  const double q = inner(w, axis);
  double across = 0;
  double along = 0;
  for (int node = -160; node <= 160; ++node) {
    const double z = node / 20.0;
    // Both labels add the same.
    const Evidence at = pupil.model().at(1, std::sqrt(q) * z);
    const double term = 2 * std::exp(at.log - z * z / 2) * at.g1 * at.g1 / std::sqrt(2 * M_PI) / 20;
    across += term;
    along += term * z * z;
  }
  Square precision(4, 4);
  for (std::size_t i = 0; i < 4; ++i) precision.entries[5 * i] += seen * across * variance(i);
  if (q > 0) precision.add_outer(seen * (along - across) / q, axis);
  return precision;
}

TEST(GaussianLearners, NaturalGradientInvertsTheFisherMatrix) {
  for (const double condition : {1.0, 20.0}) {
    Pupil pupil(probit("natural-gradient", 4).with("condition", condition));
    pupil.teach(40);
    Numbers w(4);
    double seen = 0;
    for (const auto& [x, label] : pupil.lessons()) {
      const Numbers k = scheduled_precision(pupil, w, seen++).inverse().times(x);
      const Evidence evidence = pupil.model().at(label, inner(w, x));
      add(w, evidence.g1 / (1 - evidence.g2 * inner(k, x)), k);
    }
    EXPECT_LT(largest_difference(pupil.observe("w"), w), 1e-7) << condition;
  }
}

TEST(GaussianLearners, BatchEstimatesAreStationary) {
  for (const double flip : {0.0, 0.05}) {
    for (const auto& [learner, precision] : {std::pair{"batch-ml", 0.0}, {"batch-map", 5.0}}) {
      Pupil pupil(probit(learner, 5).with("flip", flip));
      pupil.teach(300);
      const Numbers w = pupil.observe("w");
      Numbers gradient(5);
      add(gradient, -precision, w);
      for (const auto& [x, label] : pupil.lessons()) {
        add(gradient, pupil.model().at(label, inner(w, x)).g1, x);
      }
      EXPECT_LT(largest_difference(gradient, Numbers(5)), 1e-9) << learner << flip;
    }
  }
}

TEST(GaussianLearners, ThePeakOfManyWeightsIsWhereNewtonsMethodRests) {
  constexpr std::size_t kSize = 90;
  for (const double condition : {1.0, 1e5}) {
    for (const double prior_variance : {0.1, 1e4}) {
      for (const int examples : {20, 130, 2000}) {
        Pupil pupil(changed(
            probit("batch-map", kSize),
            {{"task", "logistic"}, {"condition", condition}, {"prior_variance", prior_variance}}));
        pupil.teach(examples);
        const Numbers w = pupil.observe("w");
        Numbers gradient(kSize);
        add(gradient, -double{kSize} / prior_variance, w);
        Square curvature(kSize, kSize / prior_variance);
        for (const auto& [x, label] : pupil.lessons()) {
          const Evidence evidence = pupil.model().at(label, inner(w, x));
          add(gradient, evidence.g1, x);
          curvature.add_outer(-evidence.g2, x);
        }
        EXPECT_LT(largest_difference(curvature.inverse().times(gradient), Numbers(kSize)), 1e-9)
            << condition << " " << prior_variance << " " << examples;
      }
    }
  }
}

TEST(GaussianLearners, AMissingEstimateIsNanAndNoFailure) {
  // Too few examples, then separable ones, then enough.
  const Ensemble ensemble(probit("batch-ml", 20).with("noise", 0.2), {0.5, 1.2, 60}, 8);
  for (const Trajectory& run : ensemble.runs) {
    EXPECT_EQ(run.status, Status::done);
    EXPECT_TRUE(std::isnan(ensemble.values(run, "eg", 0)[0]));
    EXPECT_TRUE(std::isnan(ensemble.values(run, "eg", 1)[0]));
    EXPECT_LT(ensemble.values(run, "eg", 2)[0], 0.1);
  }
  // No weights fit noisy labels without noise.
  const Ensemble empty(probit("batch-bayes", 3).with("model_noise", 0.0), {100}, 1);
  EXPECT_EQ(empty.runs[0].status, Status::done);
  EXPECT_TRUE(std::isnan(empty.values(empty.runs[0], "eg")[0]));
}

TEST(GaussianLearners, ObservingAndRestoringChangeNoBit) {
  std::vector<Point> points;
  for (const char* learner : {"bayes", "bayes-plugin", "bayes-diagonal", "natural-gradient",
                              "batch-map", "batch-bayes"}) {
    points.insert(points.end(), {probit(learner, 7), probit(learner, 70)});
  }
  for (const char* potential : {"shift", "clusters"}) {
    points.push_back({{"task", "axis"},
                      {"learner", "bayes"},
                      {"N", 7.0},
                      {"potential", potential},
                      {"q0", 0.1}});
  }
  for (const Point& point : points) {
    Pupil whole(point);
    Pupil disturbed(point);
    whole.teach(155);
    for (int steps = 31; steps <= 155; steps += 31) {
      disturbed.teach(31);
      EXPECT_FALSE(std::isnan(disturbed.observe("q")[0]));
      EXPECT_LE(disturbed.save_and_restore(),
                disturbed.process().cost(Engine::full, steps, {}).state_size);
    }
    EXPECT_EQ(disturbed.observe("w"), whole.observe("w")) << point.describe();
  }
}

TEST(GaussianLearners, ALongEstimateCanBeInterrupted) {
  for (const char* learner : {"batch-ml", "batch-map", "batch-bayes"}) {
    Pupil pupil(probit(learner, 5));
    pupil.teach(200);
    int calls = 0;
    const Interruption stop = [&] {
      if (++calls == 5) throw std::overflow_error("stop");
    };
    EXPECT_THROW((void)pupil.observe("q", stop), std::overflow_error) << learner;
  }
}

TEST(GaussianLearners, ZeroInputsTeachNothing) {
  for (const char* learner : {"bayes", "bayes-diagonal", "batch-bayes"}) {
    for (const double size : {5.0, 70.0}) {
      const Ensemble ensemble(changed(probit(learner, size), {{"noise", 0.0}, {"inputs", "mixed"}}),
                              {10}, 2);
      EXPECT_LT(ensemble.mean("eg").value, 0.3) << learner;
    }
  }
}

TEST(GaussianLearners, ALostCovarianceIsADivergenceWithItsReason) {
  for (const double size : {5.0, 70.0}) {
    const Ensemble ensemble(changed(probit("bayes", size), {{"task", "linear"}, {"noise", 1e-12}}),
                            {0, 50}, 2);
    for (const Trajectory& run : ensemble.runs) {
      EXPECT_EQ(run.status, Status::diverged);
      EXPECT_THAT(run.message, HasSubstr("positive definite"));
    }
  }
}

TEST(GaussianLearners, ACovarianceThatShrinksToNothingIsADivergence) {
  const Ensemble ensemble(probit("bayes", 3).with("model_noise", 0.0), {1e5}, 1);
  EXPECT_EQ(ensemble.runs[0].status, Status::diverged);
}

TEST(GaussianLearners, RefuseWhatTheyCannotServe) {
  const auto blamed = [](const Point& point) -> std::string {
    try {
      (void)catalog().build(point);
    } catch (const Refusal& refusal) {
      return refusal.key;
    }
    return "nothing";
  };
  for (const char* learner : {"bayes-plugin", "natural-gradient", "batch-ml", "batch-map"}) {
    EXPECT_THAT(blamed(probit(learner, 5).with("noise", 0.0)), HasSubstr("noise")) << learner;
  }
  for (const char* learner : {"bayes", "bayes-diagonal", "batch-bayes"}) {
    const Point clean = probit(learner, 5).with("noise", 0.0);
    EXPECT_EQ(blamed(clean), "nothing") << learner;
    EXPECT_THAT(blamed(clean.with("task", "linear")), HasSubstr("noise")) << learner;
    EXPECT_THAT(blamed(clean.with("task", "logistic")), HasSubstr("noise")) << learner;
    EXPECT_EQ(blamed(clean.with("engine", "reduced")), "engine") << learner;
  }
  const Point axis{{"task", "axis"}, {"learner", "bayes"}, {"N", 5.0}};
  EXPECT_EQ(blamed(axis), "nothing");
  EXPECT_EQ(blamed(axis.with("potential", "spike")), "potential");
  EXPECT_EQ(blamed(axis.with("potential", "clusters")), "q0");
  EXPECT_EQ(blamed(axis.with("learner", "batch-bayes")), "learner");
}

TEST(SlowGaussianLearners, TheCovarianceStaysPositiveOverTenMillionSteps) {
  for (const Point& point : {probit("bayes", 10), probit("bayes", 10).with("noise", 0.0),
                             probit("bayes", 10).with("condition", 1e4), probit("bayes", 66)}) {
    const double size = point.number("N");
    const Ensemble ensemble(point, {1e7 / size}, 1, {"covariance"});
    ASSERT_EQ(ensemble.runs[0].status, Status::done) << ensemble.runs[0].message;
    Numbers c = ensemble.values(ensemble.runs[0], "C");
    const auto n = static_cast<std::size_t>(size);
    for (std::size_t i = 0; i < n * n; ++i) ASSERT_EQ(c[i], c[i % n * n + i / n]);
    // Elimination meets only positive pivots just if the matrix is positive definite.
    for (std::size_t k = 0; k < n; ++k) {
      ASSERT_GT(c[k * n + k], 0) << point.describe();
      for (std::size_t i = k + 1; i < n; ++i) {
        const double factor = c[i * n + k] / c[k * n + k];
        for (std::size_t j = k; j < n; ++j) c[i * n + j] -= factor * c[k * n + j];
      }
    }
    EXPECT_LT(ensemble.values(ensemble.runs[0], "eg")[0], 0.002) << point.describe();
  }
}

}  // namespace
}  // namespace learnsweep::posterior_tools
