#include <cmath>

#include <gmock/gmock.h>

#include "learnsweep/sweep/sweep.hpp"

namespace learnsweep::formulas_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// `keys` go on with a grid in block style, from line 4.
Sweep with_keys(const std::string& keys, const std::vector<std::string>& overrides = {}) {
  static const Catalog standard = standard_catalog();
  return parse_sweep(standard, "alpha: [0, 100]\nsweep:\n  task: perceptron\n" + keys, "s.yaml",
                     overrides);
}

Sweep with_hebb(const std::string& keys, const std::vector<std::string>& overrides = {}) {
  return with_keys("  learner: hebb\n" + keys, overrides);
}

std::vector<double> column(const Sweep& sweep, const std::string& key) {
  std::vector<double> values;
  for (const Request& request : sweep.requests) values.push_back(request.point.number(key));
  return values;
}

std::string refusal_of(const std::string& keys) {
  try {
    with_keys(keys);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(KeyFormulas, GiveNumbersForEachPoint) {
  const Sweep sweep = with_hebb(
      "  N: [2^10, 100/3]\n  noise: 1/3\n  eta: Gamma/sqrt(n)\n  gamma: [1, 2]\n"
      "  replicas: 2048/N\n  alpha_max: 10*gamma\n");
  EXPECT_THAT(column(sweep, "N"), ElementsAre(1024, 1024, 33, 33));
  EXPECT_THAT(column(sweep, "gamma"), ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(column(sweep, "eta"),
              ElementsAre(1.0 / 32, 1.0 / 16, 1 / std::sqrt(33), 2 / std::sqrt(33)));
  EXPECT_EQ(sweep.requests[0].point.number("noise"), 1.0 / 3);
  EXPECT_EQ(sweep.requests[1].replicas, 2U);
  EXPECT_EQ(sweep.requests[2].replicas, 62U);
  EXPECT_NEAR(sweep.requests[1].alpha_max, 20, 1e-9);
  EXPECT_THAT(sweep.protocol.own_keys, ElementsAre("gamma"));
  EXPECT_THAT(sweep.protocol.derived_keys, ElementsAre("eta"));
}

TEST(KeyFormulas, MayNameDefaultsAndMixWithNumbers) {
  const Sweep sweep =
      with_hebb("  N: 10\n  eta: [0.5, a + eta_time]\n  a: [1, 2*g]\n  g: [3, 4]\n");
  EXPECT_THAT(column(sweep, "eta"), ElementsAre(0.5, 2, 7, 9));
  EXPECT_EQ(sweep.requests[0].point.find("a"), nullptr);
}

TEST(KeyFormulas, OwnKeysMultiplyOnlyThePointsThatNameThem) {
  const std::string keys =
      "  learner: [hebb, formula]\n  N: 9\n  rule: Y * ( y*H<KAPPA )\n  kappa: [0, 0.5]\n";
  const Sweep sweep = with_keys(keys);
  ASSERT_EQ(sweep.requests.size(), 3U);
  EXPECT_EQ(sweep.requests[2].point.text("rule"), "y*(y*h < kappa)");
  EXPECT_EQ(with_keys(keys, {"Kappa=0.5"}).requests.at(1).point, sweep.requests[2].point);
  EXPECT_EQ(with_hebb("  N: 9\n", {"g=3", "eta=max(g, 2)"}).requests.at(0).point.number("eta"), 3);
}

TEST(KeyFormulas, SpacingMakesNoNewPoint) {
  EXPECT_EQ(with_hebb("  N: 9\n  schedule: [1/(1+alpha), 1.0 / (1 + (Alpha)), 1, 1.00]\n")
                .requests.size(),
            2U);
}

TEST(Ranges, TakeAStep) {
  const auto values = [](const std::string& range) {
    return column(with_hebb("  N: 9\n  eta: " + range), "eta");
  };
  EXPECT_THAT(values("{from: 0.1, to: 0.4, step: 0.1}"), ElementsAre(0.1, 0.2, 0.3, 0.4));
  EXPECT_THAT(values("{from: 0, to: 1, step: 0.3}"), ElementsAre(0, 0.3, 0.6, 0.9));
  EXPECT_THAT(values("{from: 1, to: 0, step: -1/2}"), ElementsAre(1, 0.5, 0));
  EXPECT_THAT(values("{from: 1, to: 2, step: 5}"), ElementsAre(1));
  EXPECT_THAT(values("{from: 1, to: 2^3, step: 2, spacing: log}"), ElementsAre(1, 2, 4, 8));
  EXPECT_EQ(
      with_hebb("  N: 9\n  eta: {from: 1, to: 2, points: 2}", {"eta.step=0.5"}).requests.size(),
      3U);
}

TEST(KeyFormulas, AConditionMayBeNoneAndMustBeTested) {
  const Sweep sweep = with_hebb("  N: 100\n  until: [eg < 0.1, none]\n  until_every: 500\n");
  ASSERT_EQ(sweep.requests.size(), 2U);
  EXPECT_EQ(sweep.requests[1].point.find("until"), nullptr);
  EXPECT_THAT(sweep.warnings, ElementsAre(HasSubstr("until is tested only at the start")));
}

TEST(KeyFormulas, ASpectrumThatSomeInputsIgnoreGetsAWarning) {
  EXPECT_THAT(with_hebb("  N: 100\n  spectrum: 1/j\n  inputs: [gaussian, binary]\n").warnings,
              ElementsAre(HasSubstr("With binary inputs, all components have the same variance")));
}

TEST(KeyFormulas, FaultsAreMarkedAndExplained) {
  const std::string hebb = "  learner: hebb\n  N: 10\n";
  const std::string typed = "  learner: formula\n  N: 10\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {typed + "  rule: y * (h < 0",
       "s.yaml:6: rule: this bracket is never closed. Add the \")\".\n    y * (h < 0\n        ^"},
      {typed + "  rule: y*kapa\n  kappa: 1",
       "kapa is unknown. Did you mean kappa? Here a formula may name h, y, q, r, alpha, x2 and the "
       "point's numeric keys.\n    y*kapa\n      ^"},
      {typed + "  rule: y*eg", "eg does not exist here. Some models have it in until and measure."},
      {typed + "  rule: y*signal", "signal does not exist in this model"},
      {typed + "  rule: [max(0, h), y]",
       "split this formula at its commas. Put it in quotes, as in \"max(0, h)\""},
      {typed + "  rule: y*status\n  status: 1", "with the name of a dataset"},
      {typed + "  rule: y*h\n  h: 1", "with the name of a variable"},
      {typed + "  rule: y\n  kappa: 1", "kappa: unknown key"},
      {typed + "  rule: a = 2; a*y\n  a: 1", "no point of this grid uses this key"},
      {typed + "  rule: y\n  nosie: 1/3", "nosie: unknown key. Did you mean noise?"},
      {hebb + "  rule: y", "rule: no point of this grid uses this key"},
      {hebb + "  schedule: 1/q", "q does not exist here"},
      {hebb + "  schedule: 1/alpha", "no finite value at alpha = 0"},
      {hebb + "  schedule: 0,5", "Write numbers with a point"},
      {hebb + "  eta: 0,5", "Write 0.5 with a decimal point"},
      {hebb + "  eta: 1/alpha", "schedule: 1/(1 + alpha)"},
      {hebb + "  eta: 2*noise\n  noise: eta/2",
       "keys define each other: noise needs eta needs noise"},
      {hebb + "  eta: eta", "eta needs eta"},
      {hebb + "  eta: 1/q0", "q0 is not set in this grid"},
      {hebb + "  eta: 1/noise", "the formula gives inf at noise = 0"},
      {hebb + "  flip: N/5", "the formula gives 2 at N = 10"},
      {hebb + "  eta: sqrt(-1)", "is out of range"},
      {hebb + "  eta: 2*task", "task is not a numeric key"},
      {hebb + "  eta: {from: 1/N, to: 1, points: 3}", "N differs between points"},
      {hebb + "  eta: {from: 0, to: 1, step: 0}", "does not lead from one end to the other"},
      {hebb + "  eta: {from: 0, to: 1, step: 1e-300}", "the limit"},
      {hebb + "  eta: {from: 0, to: 1, step: 1, points: 2}", "both points and step"},
      {"  learner: sgd\n  noise: 1\n  N: 9\n  model: formula",
       "log_likelihood: this key is required"},
      {hebb + "measure: {m: max(q, 0, 0), k: q}", "Put it in quotes, as in \"max(q, 0, 0)\""},
      {hebb + "measure: {m: y*h}", "only inside mean"},
      {hebb + "measure: {m: 2*c}", "c does not exist in this model"},
      {hebb + "measure: {eta: q}", "already have a dataset"},
      {hebb + "measure: {my error: q}", "cannot be the name of a dataset"},
      {hebb + "measure: [q]", "a mapping"}};
  for (const auto& [keys, message] : cases)
    EXPECT_THAT(refusal_of(keys), HasSubstr(message)) << keys;
}

TEST(KeyFormulas, AnOwnKeyThatResemblesAKeyGetsAWarning) {
  EXPECT_THAT(with_hebb("  N: 9\n  nosie: 0.5\n  eta: nosie\n").warnings,
              ElementsAre(HasSubstr("does not set noise")));
  EXPECT_THAT(with_hebb("  N: 9\n  beta: 0.5\n  eta: beta\n").warnings, ElementsAre());
}

}  // namespace
}  // namespace learnsweep::formulas_test
