#include <cmath>
#include <map>
#include <numbers>

#include <gmock/gmock.h>

#include "learnsweep/theory/audit.hpp"
#include "models/networks/tools.hpp"

namespace learnsweep::test {
namespace {

void expect_network_follows_theory(const Point& point, bool has_variances = true) {
  const std::vector<double> alpha{1, 4};
  const Experiment run(point, alpha, 256);
  for (std::size_t time = 0; time < alpha.size(); ++time) {
    const std::vector<double> sample = run.sample("eg", time);
    const double size = point.number("N");
    EXPECT_TRUE(agrees(mean_of(sample), run.theory("eg", time), 1 / size)) << point.describe();
    if (has_variances) {
      EXPECT_TRUE(agrees(variance_of(sample), run.theory("var_eg", time) / size))
          << point.describe();
    }
    const char* overlap = run.setup.process().provides("R") ? "R" : "r";
    EXPECT_TRUE(agrees(mean_of(run.sample(overlap, time)), run.theory(overlap, time), 1 / size))
        << point.describe();
  }
}

// The values come from an independent integration of the same equations.
TEST(NetworkFlow, MatchesIndependentValues) {
  struct Case {
    Point point;
    std::vector<double> alpha;
    std::map<std::string, std::vector<double>> values;
  };
  const std::vector<Case> cases{
      {{{"task", "committee"},
        {"K", 2.0},
        {"M", 2.0},
        {"teacher_lengths", "sqrt(unit/2)"},
        {"teacher_weights", "1/unit"},
        {"teacher_overlap", 0.3},
        {"eta", 0.8},
        {"eta_output", 0.5},
        {"output_weights", "0.5"},
        {"noise", 0.2},
        {"start", R"({"Q":[[0.5,0.1],[0.1,0.3]],"R":[[0.1,0.02],[0.01,0.05]]})"}},
       {1, 5, 15},
       {{"Q",
         {0.4986438, 0.09235815, 0.09235815, 0.3019147, 0.6018823, 0.2415522, 0.2415522, 0.4524426,
          0.7349127, 0.4592152, 0.4592152, 0.6548304}},
        {"R",
         {0.1830323, 0.1129012, 0.09816789, 0.1504062, 0.3895015, 0.3480757, 0.3219861, 0.4024564,
          0.5076261, 0.4835083, 0.4490171, 0.5482215}},
        {"v", {0.4741623, 0.4766295, 0.5221356, 0.5474451, 0.609381, 0.6636131}},
        {"eg", {0.1573544, 0.04636881, 0.006441044}}}},
      {{{"task", "formula"},
        {"target", "b1 + b1*b2/2"},
        {"K", 2.0},
        {"eta", 0.3},
        {"start", R"({"Q":[[0.5,0.1],[0.1,0.3]],"R":[[0.1,0.02],[0.01,0.05]]})"}},
       {1, 5, 15},
       {{"Q",
         {0.4944062, 0.08177337, 0.08177337, 0.3023943, 0.5839205, 0.2115941, 0.2115941, 0.448039,
          0.7234712, 0.4281586, 0.4281586, 0.6398529}},
        {"R",
         {0.2620109, 0.01199815, 0.1819809, 0.04215666, 0.5880837, -0.005217203, 0.5257779,
          0.02276807, 0.7613846, -0.01183319, 0.7114081, 0.01290158}},
        {"eg", {0.546012, 0.2131001, 0.1484207}}}},
      {{{"task", "formula"},
        {"target", "b^2"},
        {"K", 2.0},
        {"activation", "u^2"},
        {"output_weights", "0.5"},
        {"constraint", "projected"},
        {"eta", 0.1},
        {"noise", 0.1},
        {"start", R"({"Q":[[1,0.2],[0.2,1]],"R":[[0.3],[-0.1]]})"}},
       {2, 10, 30},
       {{"Q",
         {1.0, 0.1059609, 0.1059609, 1.0, 1.0, -0.3121159, -0.3121159, 1.0, 1.0, -0.8451884,
          -0.8451884, 1.0}},
        {"R", {0.411339, -0.1545963, 0.8441655, -0.4887834, 0.9655101, -0.9484597}},
        {"v", {0.5, 0.5, 0.5, 0.5, 0.5, 0.5}},
        {"eg", {1.312514, 0.5971836, 0.02538617}}}},
  };
  for (const auto& [point, alpha, values] : cases) {
    const Experiment run(changed(point, {{"learner", "network"}, {"N", 1000.0}}), alpha, 0);
    for (const auto& [name, expected] : values) {
      const std::size_t each = expected.size() / alpha.size();
      for (std::size_t i = 0; i < expected.size(); ++i)
        EXPECT_NEAR(run.theory(name, i / each, i % each), expected[i], 1e-6)
            << point.describe() << " " << name;
    }
  }
}

TEST(NetworkFlow, IsFollowedWithEachWayToAverage) {
  for (const char* activation : {"erf", "relu", "linear", "tanh"})
    expect_network_follows_theory(network({{"activation", activation}}));
  // Sampled averages over a kink give no variances to 1%.
  const Point leaky = network({{"activation", "max(u, 0.1*u)"}});
  expect_network_follows_theory(leaky, false);
  EXPECT_TRUE(std::isnan(Experiment(leaky, {1}, 0).theory("var_eg", 0)));
  expect_network_follows_theory(network({{"loss", "logistic"}}));
  expect_network_follows_theory(network({{"rule", "(y - f)*(3 - 2*unit)*normal_pdf(h)"}}));
  for (const char* target :
       {"b1 + b1*b2*b3", "tanh(b1)*b2", "if(alpha < 2, tanh(b1), tanh(0.6*b1 + 0.8*b2))"})
    expect_network_follows_theory(with_target(target));
}

TEST(NetworkFlow, IsFollowedWithConstraintsMomentumAndLargeBatches) {
  const Point one_field{
      {"task", "perceptron"}, {"learner", "perceptron"}, {"N", 4000.0}, {"noise", 0.2}};
  for (const Point& point : {network(), one_field}) {
    expect_network_follows_theory(changed(point, {{"constraint", "spherical"}, {"batch", 5.0}}));
    expect_network_follows_theory(
        changed(point, {{"momentum", 0.5}, {"eta", 0.2}, {"weight_decay", 0.3}}));
    for (const char* constraint : {"none", "projected", "spherical"})
      expect_network_follows_theory(
          changed(point, {{"batch", 2000.0}, {"constraint", constraint}, {"weight_decay", 0.3}}),
          false);
  }
}

TEST(NetworkFlow, BySeriesEqualsTheClosedForms) {
  // Twice the function has no name, and needs half the weights.
  const Point closed = network({{"K", 3.0}, {"eta_output", 0.4}});
  const Point series = changed(closed, {{"activation", "2*erf(u/sqrt(2))"},
                                        {"teacher_activation", "erf"},
                                        {"output_weights", "0.5"},
                                        {"eta_output", 0.1}});
  const Experiment first(closed, {20}, 1);
  const Experiment second(series, {20}, 1);
  EXPECT_NEAR(second.theory("eg", 0) / first.theory("eg", 0), 1, 1e-5);
  EXPECT_NEAR(second.theory("var_eg", 0) / first.theory("var_eg", 0), 1, 2e-2);
  EXPECT_NEAR(second.sample("eg", 0)[0] / first.sample("eg", 0)[0], 1, 1e-6);
}

TEST(NetworkFlow, OfOneLinearUnitHasTheVariancesOfOneField) {
  const Point shared{{"N", 1000.0},
                     {"eta", 0.4},
                     {"noise", 0.3},
                     {"start", "random"},
                     {"schedule", "if(alpha < 6, 1, 0.2)"}};
  const std::vector<double> alpha{0.5, 3, 7, 40};
  const Experiment field(changed(shared, {{"task", "linear"}, {"learner", "sgd"}}), alpha, 0);
  const Experiment unit(changed(shared, {{"task", "formula"},
                                         {"learner", "network"},
                                         {"target", "b"},
                                         {"activation", "linear"},
                                         {"K", 1.0}}),
                        alpha, 0);
  for (std::size_t time = 0; time < alpha.size(); ++time) {
    for (const char* name : {"var_q", "var_eg"})
      EXPECT_NEAR(unit.theory(name, time) / field.theory(name, time), 1, 1e-2)
          << name << " at " << alpha[time];
  }
}

TEST(NetworkFlow, OfPhaseRetrievalEndsAtItsKnownError) {
  const Point point = with_target("b^2", {{"K", 1.0},
                                          {"activation", "u^2"},
                                          {"constraint", "spherical"},
                                          {"eta", 0.05},
                                          {"noise", 0.5}});
  // There 4(1 − 6η)(1 − r²) = 2η·noise², and eg = 2(1 − r²).
  EXPECT_NEAR(Experiment(point, {300}, 0).theory("eg", 0), 0.05 * 0.25 / 0.7, 1e-8);
  const Prediction stuck = predict_with_note(setup_of(point.with("start", "random"), {10}));
  EXPECT_THAT(stuck.note, testing::HasSubstr("unstable fixed point"));
  const Point cubic = changed(point, {{"target", "hermite(3, b)"},
                                      {"activation", "hermite(3, u)"},
                                      {"eta", 0.002},
                                      {"start", "random"}});
  EXPECT_TRUE(std::isnan(Experiment(cubic.with("N", 20.0), {1500}, 0).theory("eg", 0)));
}

double error_at(const Point& point) {
  return Experiment(point, {0}, 1).sample("eg", 0)[0];
}

TEST(NetworkError, KeepsItsDigitsWhenItIsTiny) {
  // A scaled activation with inverse weights is the same network, but has no closed form.
  for (const std::string name : {"erf", "relu"}) {
    const std::string scaled = name == "erf" ? "2*erf(u/sqrt(2))" : "2*relu(u)";
    for (const double gap : {1e-1, 1e-3, 1e-7, 1e-13}) {
      const Point closed{{"task", "committee"}, {"learner", "network"}, {"N", 100.0},
                         {"start", "exact"},    {"r0", 1 - gap},        {"activation", name}};
      const Point series = changed(
          closed, {{"activation", scaled}, {"output_weights", "0.5"}, {"teacher_weights", "0.5"}});
      EXPECT_NEAR(error_at(series) / error_at(closed), 1, 1e-4) << name << " " << gap;
    }
  }
  // Two units at ±B, one of them too long by a factor of 1 + ε, leave ε²/4.
  const Point pair = with_target(
      "abs(b)", {{"activation", "relu"}, {"start", R"({"Q":[[1,-1],[-1,1]],"R":[[1],[-1]]})"}});
  for (const auto& [text, excess] :
       {std::pair{"1 + (unit - 1)*1e-2", 1e-2}, std::pair{"1 + (unit - 1)*1e-9", 1e-9}})
    EXPECT_NEAR(error_at(pair.with("output_weights", text)) / (excess * excess / 4), 1, 1e-3);
  const double r = 1 - 0x1p-40;
  const Point cubic =
      with_target("hermite(3, b)", {{"K", 1.0}, {"activation", "hermite(3, u)"}, {"r0", r}});
  EXPECT_NEAR(error_at(cubic) / (18 * 0x1p-40), 1, 1e-3);
}

TEST(NetworkError, IsRightOrMissingForWildFunctions) {
  for (const int frequency : {3, 8, 50}) {
    const std::string wave = "sin(" + std::to_string(frequency);
    const Point point =
        with_target(wave + "*b)", {{"K", 1.0}, {"activation", wave + "*u)"}, {"r0", 0.999}});
    EXPECT_NEAR(2 * error_at(point) / (1 - std::exp(-0.001 * frequency * frequency)), 1, 1e-2)
        << frequency;
  }
  const Point growing = with_target("0*b", {{"K", 1.0}, {"activation", "exp(u)"}});
  EXPECT_NEAR(2 * error_at(growing.with("q0", 4.0)) / std::exp(8), 1, 1e-6);
  EXPECT_TRUE(std::isnan(error_at(growing.with("q0", 25.0))));
  EXPECT_TRUE(std::isnan(error_at(with_target("1/b"))));
}

TEST(NetworkFlow, IsWithheldWhereItWouldBeWrong) {
  for (const auto& [point, reason] :
       {std::pair{network({{"inputs", "mixed"}, {"activation", "sigmoid(u)"}}), "atom"},
        std::pair{with_target("if(alpha < 0.25, b, 0)", {{"batch", 2000.0}}), "withheld"},
        std::pair{network({{"activation", "sin(u)"}, {"q0", 1e4}}), "oscillates"}}) {
    EXPECT_THAT(predict_with_note(setup_of(point, {1})).note, testing::HasSubstr(reason));
    EXPECT_TRUE(std::isnan(Experiment(point, {1}, 0).theory("Q", 0)));
  }
}

TEST(NetworkError, EqualsTheMeanOfTheSquaredGap) {
  for (const Point& point :
       {with_target("b1*b2^2 - b2 + 1", {{"activation", "softplus(u)"}}),
        with_target("sign(b1 - 0.3)", {{"activation", "abs(u - 0.5)"}, {"r0", 0.99}}),
        with_target("tanh(b1)*b2", {{"activation", "tanh"}}),
        network({{"noise", 0.0},
                 {"activation", "tanh"},
                 {"q0", 9.0},
                 {"teacher_lengths", "unit"},
                 {"output_weights", "z"}})}) {
    const learnsweep::Setup setup(
        catalog(), {.alpha = {0.1}, .measure = {{"gap", "mean((y - f)^2)/2"}}}, {point});
    const Columns values = simulate(setup, 1)[0].values;
    EXPECT_NEAR(values_of(setup.observables, values, "eg", 0)[0] /
                    values_of(setup.observables, values, "gap", 0)[0],
                1, 1e-3)
        << point.describe();
  }
}

TEST(NetworkAudit, JudgesBatchesAndMomentumByTheirLimit) {
  const Point point = network({{"N", 100.0},
                               {"eta_output", 0.0},
                               {"batch", 4.0},
                               {"momentum", 0.5},
                               {"constraint", "projected"}});
  const Audit result = audit(catalog(), catalog().build(point).point, 2, 1);
  EXPECT_EQ(result.convergence, Convergence::mean_square)
      << result.lipschitz.explanation << result.drift.explanation << result.growth.explanation;
  EXPECT_THAT(result.conclusion, testing::HasSubstr("eta=1 "));
  EXPECT_EQ(
      audit(catalog(), catalog().build(network({{"activation", "relu"}})).point, 2, 1).drift.holds,
      true);
}

}  // namespace
}  // namespace learnsweep::test
