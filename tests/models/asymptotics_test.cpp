#include <numbers>

#include "models/bounds/information.hpp"
#include "models/posterior_tools.hpp"

namespace learnsweep::posterior_tools {
namespace {

constexpr double kPi = std::numbers::pi;
const Point kAxis{{"task", "axis"}, {"learner", "bayes-scalar"}, {"N", 1000.0}};

Information information_of(const Point& point) {
  const Setting setting = setting_of(point);
  return information(setting, FieldLaw::of(setting).value());
}

void expect_matrices(const Point& point, const Information& expected) {
  SCOPED_TRACE(point.describe());
  const Information found = information_of(point);
  EXPECT_NEAR(found.best_length / expected.best_length, 1, 1e-6);
  EXPECT_NEAR(found.curvature.across / expected.curvature.across, 1, 1e-6);
  EXPECT_NEAR(found.curvature.along / expected.curvature.along, 1, 1e-6);
  EXPECT_NEAR(found.scatter.across / expected.scatter.across, 1, 1e-6);
  EXPECT_NEAR(found.scatter.along / expected.scatter.along, 1, 1e-6);
}

TEST(Asymptotics, MatricesMatchTheReference) {
  expect_matrices(kProbit, {1, {1.260226, 0.2988111}, {1.260226, 0.2988111}});
  expect_matrices(kProbit.with("noise", 1.0), {1, {0.480538, 0.2700704}, {0.480538, 0.2700704}});
  expect_matrices(changed(kProbit, {{"flip", 0.1}, {"model_flip", 0.0}}),
                  {0.4833602, {1.932847, 1.224352}, {1.932847, 1.989424}});
}

TEST(Asymptotics, MatricesMatchClosedForms) {
  // A probit student with twice the noise is the teacher at twice the length.
  expect_matrices(kProbit.with("model_noise", 1.0),
                  {2, {1.260226 / 4, 0.2988111 / 4}, {1.260226 / 4, 0.2988111 / 4}});
  const Point linear = changed(kProbit, {{"task", "linear"}, {"model_noise", 0.25}});
  expect_matrices(linear, {1, {16, 16}, {64, 64}});
  for (const double size : {2.0, 3.0, 10.0, 1e6}) {
    expect_matrices(changed(linear, {{"inputs", "sphere"}, {"N", size}}), {1, {16, 16}, {64, 64}});
  }
  expect_matrices(kAxis.with("signal", 2.0), {1, {4, 4}, {4, 4}});
  expect_matrices(kAxis.with("potential", "spike"), {1, {0.5, 2}, {0.5, 2}});
  EXPECT_NEAR(information_of(kAxis.with("potential", "clusters")).curvature.across, 0.5504005,
              1e-6);
}

TEST(Asymptotics, ASmoothStudentOfACleanTeacherHasNoBestWeights) {
  const Ensemble ensemble(changed(kProbit, {{"noise", 0.0}, {"model_noise", 0.5}}), {5}, 1,
                          {"error", "kl_predictive"});
  EXPECT_EQ(ensemble.runs[0].status, Status::done);
  EXPECT_TRUE(std::isnan(ensemble.mean("error").value));
  EXPECT_TRUE(std::isnan(ensemble.mean("kl_predictive").value));
  EXPECT_TRUE(std::isnan(ensemble.theory("theory_error")));
}

TEST(Asymptotics, AsymptotesAreTracesOverT) {
  const Ensemble ensemble(changed(kProbit, {{"flip", 0.1}, {"model_flip", 0.0}}), {0, 100}, 0,
                          {"error", "fisher_error", "kl_plugin", "kl_predictive"});
  const double trace = 9 + 1.989424 / 1.224352;
  EXPECT_TRUE(std::isnan(ensemble.theory("theory_error", 0)));
  EXPECT_NEAR(1000 * ensemble.theory("theory_error", 1),
              9 / 1.932847 + 1.989424 / (1.224352 * 1.224352), 1e-5);
  EXPECT_NEAR(1000 * ensemble.theory("theory_fisher_error", 1), trace, 1e-5);
  EXPECT_NEAR(1000 * ensemble.theory("theory_kl_plugin", 1), trace / 2, 1e-5);
  EXPECT_NEAR(1000 * ensemble.theory("theory_kl_predictive", 1), 5, 1e-12);
}

TEST(Asymptotics, BestCurvesMatchTheReference) {
  struct Case {
    double noise;
    double flip;
    Numbers online;
    Numbers batch;
  };
  for (const auto& [noise, flip, online, batch] :
       {Case{0,
             0,
             {0.271147, 0.07116559, 0.008623188, 0.0008812424},
             {0.254373, 0.0435732, 0.004416386, 0.0004416994}},
        Case{0.5,
             0,
             {0.2940085, 0.1041524, 0.0293417, 0.009014093},
             {0.2852029, 0.09400212, 0.0285131, 0.008971628}},
        Case{0,
             0.1,
             {0.3137069, 0.114399, 0.01719791, 0.001821408},
             {0.3080577, 0.08525658, 0.009160556, 0.0009168102}}}) {
    const Ensemble ensemble(changed(kProbit, {{"noise", noise}, {"flip", flip}}),
                            {1, 10, 100, 1000}, 0);
    for (std::size_t i = 0; i < 4; ++i) {
      EXPECT_NEAR(ensemble.theory("theory_eg_online", i) / online[i], 1, 2e-6);
      EXPECT_NEAR(ensemble.theory("theory_eg_batch", i) / batch[i], 1, 2e-6);
    }
  }
}

TEST(Asymptotics, BestCurvesOnAxisMatchTheReference) {
  for (const auto& [potential, cosines] :
       {std::pair{"shift", Numbers{0.7142857, 0.9135003, 0.9536425, 0.9759484}},
        {"spike", {0.3024101, 0.7014438, 0.8629732, 0.9389556}},
        {"clusters", {0.3026597, 0.7077326, 0.8697852, 0.9432185}}}) {
    const Ensemble ensemble(changed(kAxis, {{"potential", potential}, {"q0", 0.04}, {"r0", 0.04}}),
                            {1, 5, 10, 20}, 0);
    for (std::size_t i = 0; i < 4; ++i) {
      EXPECT_NEAR(std::cos(kPi * ensemble.theory("theory_eg_online", i)), cosines[i], 1e-6);
    }
  }
}

TEST(Asymptotics, BestCurvesHaveTheKnownLimitsAndTransitions) {
  const Ensemble clean(kProbit.with("noise", 0.0), {0, 1e9}, 0);
  EXPECT_DOUBLE_EQ(clean.theory("theory_eg_online", 0), 0.5);
  EXPECT_DOUBLE_EQ(clean.theory("theory_eg_batch", 0), 0.5);
  EXPECT_NEAR(1e9 * clean.theory("theory_eg_online", 1), 0.8834, 1e-4);
  EXPECT_NEAR(1e9 * clean.theory("theory_eg_batch", 1), 0.4417, 1e-4);

  // Principal components find a spike only beyond α = 1/s², with q = (αs² − 1)/(αs² + s).
  const Ensemble spike(kAxis.with("potential", "spike"), {0.9, 3}, 0);
  EXPECT_NEAR(spike.theory("theory_eg_batch", 0), 0.5, 1e-9);
  EXPECT_NEAR(spike.theory("theory_eg_batch", 1), 0.25, 1e-7);
  EXPECT_DOUBLE_EQ(spike.theory("theory_eg_online", 1), 0.5);

  // N exact equations determine a linear teacher.
  const Ensemble exact({{"task", "linear"}, {"learner", "sgd"}, {"N", 10.0}}, {0.4, 2}, 0);
  EXPECT_NEAR(exact.theory("theory_eg_batch", 0), 0.3, 1e-7);
  EXPECT_EQ(exact.theory("theory_eg_batch", 1), 0);
  EXPECT_NEAR(exact.theory("theory_eg_online", 1), std::exp(-2) / 2, 1e-7);

  EXPECT_DOUBLE_EQ(Ensemble(kProbit.with("flip", 0.5), {9}, 0).theory("theory_eg_batch"), 0.5);
}

TEST(Asymptotics, EntropicErrorsAreThoseOfALargeTestSample) {
  const Point wrong = changed(kProbit, {{"N", 4.0}, {"flip", 0.1}, {"model_flip", 0.0}});
  for (const Point& point : {wrong, wrong.with("condition", 30.0), wrong.with("N", 2.0),
                             wrong.with("learner", "bayes-diagonal").with("condition", 30.0),
                             wrong.with("learner", "bayes-scalar")}) {
    Pupil pupil(point, 0, {"covariance", "kl_plugin", "kl_predictive", "weights"});
    pupil.teach(12);
    const Numbers w = pupil.observe("w");
    const Numbers c = pupil.observe("C");
    const std::size_t n = w.size();
    Numbers plugin;
    Numbers predictive;
    for (int draw = 0; draw < 100000; ++draw) {
      const auto [x, label] = pupil.draw();
      double field = 0;
      double variance = 0;
      for (std::size_t i = 0; i < n; ++i) field += w[i] * x[i];
      for (std::size_t i = 0; i < n * n; ++i) variance += c[i] * x[i / n] * x[i % n];
      const double best =
          pupil.model().log_density(label, 0.4833602 * dot(pupil.world().teachers[0], x));
      plugin.push_back(best - pupil.model().log_density(label, field));
      predictive.push_back(best - pupil.model().averaged(label, field, variance).log);
    }
    EXPECT_TRUE(agrees(Mean::of(plugin), pupil.observe("kl_plugin")[0])) << point.describe();
    EXPECT_TRUE(agrees(Mean::of(predictive), pupil.observe("kl_predictive")[0]))
        << point.describe();
  }
}

TEST(Asymptotics, TheLinearPluginErrorIsHalfTheFisherError) {
  for (const char* inputs : {"gaussian", "sphere"}) {
    for (const double size : {2.0, 3.0, 50.0}) {
      const Ensemble ensemble(
          changed(kProbit, {{"task", "linear"}, {"inputs", inputs}, {"N", size}}), {3}, 2,
          {"fisher_error", "kl_plugin"});
      EXPECT_NEAR(2 * ensemble.mean("kl_plugin").value / ensemble.mean("fisher_error").value, 1,
                  1e-8);
    }
  }
}

TEST(Asymptotics, BothEnginesMeasureAlike) {
  const std::vector<std::string> record{"error", "fisher_error", "kl_plugin", "kl_predictive"};
  const Point point = changed(kProbit, {{"learner", "bayes-scalar"}, {"N", 4.0}});
  const Ensemble full(point.with("engine", "full"), {5}, 400, record);
  const Ensemble reduced(point.with("engine", "reduced"), {5}, 400, record);
  for (const std::string& name : record) {
    const Mean difference{full.mean(name).value - reduced.mean(name).value,
                          std::hypot(full.mean(name).error, reduced.mean(name).error)};
    EXPECT_TRUE(agrees(difference, 0)) << name;
  }
}

TEST(Asymptotics, NothingIsProvidedWhereItsFormulaFails) {
  const auto provides = [](const Point& point, const char* name) {
    return catalog().build(point).process->provides(name);
  };
  EXPECT_TRUE(provides(kProbit.with("noise", 0.0), "error"));
  EXPECT_FALSE(provides(kProbit.with("noise", 0.0), "fisher_error"));
  EXPECT_TRUE(provides(kProbit.with("inputs", "binary"), "error"));
  EXPECT_FALSE(provides(kProbit.with("inputs", "binary"), "kl_plugin"));
  EXPECT_FALSE(provides(kProbit.with("inputs", "binary"), "theory_error"));
  EXPECT_TRUE(provides(kProbit.with("learner", "hebb"), "kl_plugin"));
  EXPECT_FALSE(provides(kProbit.with("learner", "hebb"), "kl_predictive"));
  EXPECT_TRUE(provides(kProbit.with("condition", 9.0), "theory_error"));
  EXPECT_FALSE(provides(kProbit.with("condition", 9.0), "theory_eg_online"));
}

}  // namespace
}  // namespace learnsweep::posterior_tools
