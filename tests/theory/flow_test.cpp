#include <cmath>
#include <numbers>

#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {
namespace {

const Point kPerceptronRule{{"task", "perceptron"}, {"learner", "perceptron"}, {"N", 1000.0}};

using Reference = std::vector<std::pair<std::string, std::vector<double>>>;

/// The references come from an independent quadrature and ODE solver. They are good to 10⁻⁶, and
/// their variances to 10⁻⁴.
void expect_theory(const Point& changes, const Reference& reference,
                   const std::vector<double>& alpha = {1, 5, 10, 20}) {
  const Experiment experiment(changed(kPerceptronRule, changes), alpha, 0);
  for (const auto& [name, values] : reference) {
    for (std::size_t time = 0; time < values.size(); ++time) {
      EXPECT_NEAR(experiment.theory(name, time) / values[time], 1,
                  name.starts_with("var") ? 2e-4 : 1e-5)
          << changes.describe() << ": " << name << " at " << alpha[time];
    }
  }
}

TEST(Flow, MatchesTheReferenceValues) {
  expect_theory({}, {{"q", {0.8244104, 0.9343165, 1.235191, 1.758832}},
                     {"r", {0.3243208, 0.8213731, 1.026407, 1.262216}},
                     {"eg", {0.3837338, 0.1767502, 0.1252879, 0.09928584}},
                     {"var_q", {0.3633797, 0.4385198, 0.5380925, 0.7308971}},
                     {"var_r", {0.1783093, 0.1362762, 0.117172, 0.1081943}},
                     {"var_eg", {0.02635992, 0.01674761, 0.007288256, 0.004345235}}});
  expect_theory({{"noise", 0.5}, {"eta", 0.5}},
                {{"q", {0.7743354, 0.4467808, 0.4017128, 0.4020711}},
                 {"r", {0.1603171, 0.4817822, 0.5535623, 0.5659096}},
                 {"eg", {0.4416827, 0.2437832, 0.1619161, 0.1489677}},
                 {"var_q", {0.155267, 0.1445989, 0.1080379, 0.0931057}},
                 {"var_r", {0.06810032, 0.0815055, 0.07186447, 0.06637591}},
                 {"var_eg", {0.009975561, 0.02653382, 0.01360534, 0.0117758}}});
  expect_theory({{"flip", 0.1}, {"eta", 2.0}, {"eta_decay", 1.0}},
                {{"q", {0.9622088, 0.5781282, 0.4145823, 0.2839282}},
                 {"r", {0.3402744, 0.556342, 0.5552664, 0.5007577}},
                 {"eg", {0.387237, 0.2387298, 0.1689763, 0.1110354}},
                 {"var_q", {0.7931403, 0.5417313, 0.3820688, 0.2531654}},
                 {"var_r", {0.3961624, 0.235846, 0.2007809, 0.2004749}},
                 {"var_eg", {0.04443566, 0.03566286, 0.0212977, 0.009884674}}});
  expect_theory({{"learner", "hebb"}},
                {{"q", {2.63662, 21.91549, 74.66198, 275.6479}},
                 {"r", {0.7978846, 3.989423, 7.978846, 15.95769}},
                 {"eg", {0.3364931, 0.1752764, 0.1253975, 0.08901387}},
                 {"var_q", {6.92534, 185.6675, 1165.34, 8282.721}},
                 {"var_r", {0.3633802, 1.816901, 3.633802, 7.267605}},
                 {"var_eg", {0.01755145, 0.0120925, 0.00703814, 0.003760931}}});
  expect_theory({{"learner", "adatron"}},
                {{"q", {0.6650259, 0.3599945, 0.309805, 0.292304}},
                 {"r", {0.2263792, 0.4667177, 0.5115001, 0.5276209}},
                 {"eg", {0.4104615, 0.2163008, 0.1290221, 0.07002663}},
                 {"var_q", {0.3372782, 0.1193435, 0.08250809, 0.07213711}},
                 {"var_r", {0.1195733, 0.05752503, 0.05621358, 0.05861361}},
                 {"var_eg", {0.02619077, 0.02540064, 0.01138915, 0.003677912}}});
}

TEST(Flow, MatchesTheReferenceForTheWalk) {
  expect_theory({{"task", "walk"}}, {{"q", {1.0 / 2, 5.0 / 6, 10.0 / 11, 20.0 / 21}},
                                     {"var_q", {0.2083333, 0.1671811, 0.1047287, 0.05896034}}});
}

TEST(Flow, TakesTheLimitOfAStartAtZero) {
  const Experiment mixed(changed(kPerceptronRule, {{"inputs", "mixed"}, {"q0", 0.0}}), {0, 1, 4},
                         0);
  // The atom at 0 is never a mistake.
  EXPECT_EQ(mixed.theory("eg", 0), 0.5 / 2);
  const Reference reference{
      {"q", {0.13304, 0.34374}}, {"r", {0.14567, 0.4018}}, {"eg", {0.36922 / 2, 0.25966 / 2}}};
  for (const auto& [name, values] : reference) {
    EXPECT_NEAR(mixed.theory(name, 1), values[0], 1e-5) << name;
    EXPECT_NEAR(mixed.theory(name, 2), values[1], 1e-5) << name;
  }
  const Experiment stuck(changed(kPerceptronRule, {{"learner", "adatron"}, {"q0", 0.0}}), {5}, 1);
  EXPECT_EQ(stuck.theory("q", 0), 0);
  EXPECT_EQ(stuck.sample("q", 0)[0], 0);
}

TEST(Flow, IsEquationFourForThePerceptronRule) {
  const Model model = catalog().build(kPerceptronRule.with("eta", 0.7));
  for (const double cosine : {-0.9, 0.0, 0.5, 0.999999}) {
    const double q = 2.5;
    const double r = cosine * std::sqrt(q);
    std::vector<double> rate(2);
    model.process->flow()->order_drift(0, std::vector{q, r}, rate);
    const double root = std::sqrt(2 * std::numbers::pi);
    EXPECT_NEAR(rate[0],
                1.4 * (r - std::sqrt(q)) / root + 0.49 * std::acos(cosine) / std::numbers::pi,
                1e-10);
    EXPECT_NEAR(rate[1], 0.7 * (1 - cosine) / root, 1e-10);
  }
}

TEST(Flow, MatchesTheReferenceOnTheAxisTask) {
  const Reference cosines{{"shift", {0.7142857, 0.9135003, 0.9536425, 0.9759484}},
                          {"spike", {0.3024101, 0.7014438, 0.8629732, 0.9389556}},
                          {"clusters", {0.3026597, 0.7077326, 0.8697852, 0.9432185}}};
  for (const auto& [potential, values] : cosines) {
    const Experiment experiment(changed(kPerceptronRule, {{"task", "axis"},
                                                          {"learner", "bayes-scalar"},
                                                          {"potential", potential},
                                                          {"q0", 0.04},
                                                          {"r0", 0.04}}),
                                {1, 5, 10, 20}, 0);
    for (std::size_t time = 0; time < values.size(); ++time) {
      EXPECT_NEAR(std::cos(std::numbers::pi * experiment.theory("eg", time)), values[time], 1e-5)
          << potential;
    }
  }
}

TEST(Flow, OfBayesScalarIsTheBestOnlineCurve) {
  const std::vector<double> alpha{1, 10, 100, 1000};
  const Point bayes{{"learner", "bayes-scalar"}};
  expect_theory(bayes, {{"eg", {0.271147, 0.07116559, 0.008623188, 0.0008812424}}}, alpha);
  expect_theory(bayes.with("noise", 0.5), {{"eg", {0.2940085, 0.1041524, 0.0293417, 0.009014093}}},
                alpha);
  expect_theory(bayes.with("flip", 0.1), {{"eg", {0.3137069, 0.114399, 0.01719791, 0.001821408}}},
                alpha);
}

TEST(Flow, EndsWhereTheWalkBlowsUpOrFreezes) {
  const Point walk{{"task", "walk"}, {"N", 1000.0}, {"q0", 2.0}};
  const Experiment unconfined(walk, {0.5, 2}, 0);
  EXPECT_NEAR(unconfined.theory("q", 0), 3, 1e-6);
  EXPECT_TRUE(std::isnan(unconfined.theory("q", 1)));
  const Experiment confined(walk.with("confine", 5.0), {0.5, 2}, 0);
  EXPECT_EQ(confined.theory("q", 1), 5);
  EXPECT_EQ(confined.theory("var_q", 1), 0);
}

TEST(Flow, FollowsAnUnstableRateInFewSteps) {
  for (const Point& changes :
       std::vector<Point>{{{"task", "linear"}, {"noise", 1.0}, {"eta", 30.0}}, {{"noise", 0.01}}}) {
    const learnsweep::Setup setup =
        setup_of(changed(kPerceptronRule, changes).with("learner", "sgd"), {50});
    int evaluations = 0;
    const Columns values = predict(setup, [&] { ASSERT_LT(++evaluations, 30'000); });
    EXPECT_TRUE(std::isnan(values[0][0]));
  }
  // Without noise, eg = exp((η² − 2η) α).
  const Experiment linear(
      changed(kPerceptronRule, {{"task", "linear"}, {"learner", "sgd"}, {"eta", 3.0}, {"N", 1e9}}),
      {5, 50}, 0);
  EXPECT_NEAR(linear.theory("eg", 1) / std::exp(150), 1, 1e-4);
  EXPECT_GT(linear.theory("var_eg", 0), 0);
  EXPECT_TRUE(std::isnan(linear.theory("var_eg", 1)));
}

TEST(Flow, KeepsItsDigitsAsTheStudentShrinksOrNearsTheTeacher) {
  // AdaTron has no scale, so weight decay changes its length alone.
  const Point adatron = changed(kPerceptronRule, {{"learner", "adatron"}, {"noise", 0.3}});
  const Experiment plain(adatron, {40}, 0);
  const Experiment decaying(adatron.with("weight_decay", 1.0), {40, 400}, 0);
  EXPECT_NEAR(decaying.theory("q", 0) / plain.theory("q", 0) / std::exp(-80), 1, 1e-4);
  EXPECT_NEAR(decaying.theory("eg", 0) / plain.theory("eg", 0), 1, 1e-5);
  EXPECT_NEAR(decaying.theory("var_eg", 0) / plain.theory("var_eg", 0), 1, 1e-3);
  EXPECT_TRUE(std::isnan(decaying.theory("eg", 1)));

  const Experiment late(changed(kPerceptronRule, {{"learner", "bayes-scalar"}, {"flip", 0.1}}),
                        {1e7}, 0);
  EXPECT_NEAR(late.theory("eg", 0) / late.theory("eg_online", 0), 1, 1e-3);
}

TEST(Flow, IsWithheldWhereATinyInputMovesTheStudentFar) {
  const Point point =
      changed(kPerceptronRule,
              {{"learner", "bayes-scalar"}, {"inputs", "mixed"}, {"atom", "teacher"}, {"q0", 1.0}});
  EXPECT_FALSE(catalog().build(point.with("r0", -0.5)).process->provides("theory_r"));
  EXPECT_TRUE(catalog().build(point.with("r0", 0.5)).process->provides("theory_r"));
}

/// Means and variances differ from their limits by terms in 1/N, with coefficients of some units.
void expect_simulation_follows(const Point& point, std::size_t replicas) {
  SCOPED_TRACE(point.describe());
  const Experiment experiment(point, {1, 3}, replicas);
  const double size = point.number("N");
  for (std::size_t time = 0; time < 2; ++time) {
    for (const Quantity& observable : experiment.setup.observables) {
      const std::string& name = observable.name;
      const std::vector<double> sample = experiment.sample(name, time);
      EXPECT_TRUE(agrees(mean_of(sample), experiment.theory(name, time), 2 / size)) << name;
      if (name == "c") continue;
      EXPECT_TRUE(agrees(variance_of(sample), experiment.theory("var_" + name, time) / size,
                         10 / (size * size)))
          << "variance of " << name;
    }
  }
}

std::vector<Point> varied_points() {
  return {{},
          {{"noise", 0.5}, {"eta", 0.5}, {"weight_decay", 0.2}},
          {{"flip", 0.1}, {"eta", 2.0}, {"eta_decay", 0.7}, {"eta_time", 2.0}},
          {{"learner", "hebb"}, {"start", "random"}, {"q0", 2.0}},
          {{"learner", "adatron"}, {"r0", -0.5}},
          {{"learner", "sgd"}, {"noise", 0.5}, {"model_noise", 1.0}},
          {{"learner", "sgd"}, {"task", "linear"}, {"noise", 0.3}, {"eta", 0.5}},
          {{"learner", "sgd"}, {"task", "axis"}, {"potential", "spike"}, {"eta", 0.2}, {"r0", 0.5}},
          {{"learner", "bayes-scalar"}, {"noise", 0.5}, {"flip", 0.05}},
          {{"learner", "bayes-scalar"}, {"task", "linear"}, {"noise", 0.5}},
          {{"learner", "bayes-scalar"}, {"task", "axis"}},
          {{"learner", "bayes-scalar"},
           {"task", "axis"},
           {"potential", "clusters"},
           {"q0", 0.3},
           {"r0", 0.3}},
          {{"inputs", "sphere"}},
          {{"inputs", "mixed"}, {"q0", 0.0}},
          {{"task", "walk"}}};
}

TEST(Simulation, FollowsTheTheoryOnTheReducedEngine) {
  for (const Point& changes : varied_points()) {
    expect_simulation_follows(changed(kPerceptronRule, changes).with("N", 4000.0), 2048);
  }
}

TEST(Simulation, FollowsTheTheoryOnTheFullEngine) {
  const Point full = changed(kPerceptronRule, {{"engine", "full"}, {"N", 500.0}});
  for (const Point& changes : varied_points())
    expect_simulation_follows(changed(full, changes), 256);
  expect_simulation_follows(full.with("inputs", "binary"), 512);
}

TEST(SlowSimulation, FollowsTheTheoryClosely) {
  for (const Point& changes : varied_points()) {
    expect_simulation_follows(changed(kPerceptronRule, changes).with("N", 10000.0), 16384);
  }
  expect_simulation_follows(changed(kPerceptronRule, {{"engine", "full"}, {"N", 2000.0}}), 1024);
  expect_simulation_follows(
      changed(kPerceptronRule, {{"task", "logistic"}, {"learner", "bayes-scalar"}, {"noise", 0.5}}),
      2048);
}

}  // namespace
}  // namespace learnsweep::test
