// Theory whose own quadrature or interpolation is too coarse is mended, or withheld.
#include <cmath>

#include <gmock/gmock.h>

#include "learnsweep/models/rule.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

struct SignOfError {
  Pack operator()(const Pack& h, const Pack& y) const { return sign(y - h); }
};

struct HiddenMargin {
  Pack operator()(const Pack& h, const Pack& y) const {
    return select(y * h < Pack(0.7), y, Pack(0.0));
  }
};

Setup compiled_rule(const Point& point) {
  static const Catalog models = [] {
    Catalog own = standard_catalog();
    add_rule<SignOfError>(own, "signs", "", {"regression"});
    add_rule<HiddenMargin>(own, "margin", "");
    return own;
  }();
  return {models, {1, {2}}, {point}};
}

TEST(CompiledRule, WithAStepInItsLabelHasTheTheoryOfItsFormula) {
  const Point point{{"task", "linear"}, {"noise", 0.3}, {"eta", 0.5}, {"N", 1e6}};
  const Experiment compiled(compiled_rule(point.with("learner", "signs")), 0);
  const Experiment typed(changed(point, {{"learner", "formula"}, {"rule", "sign(y - h)"}}), {2}, 0);
  EXPECT_NEAR(compiled.theory("eg", 0), typed.theory("eg", 0), 1e-6);
}

TEST(CompiledRule, WithAnUndeclaredStepHasNoTheory) {
  const Experiment hidden(
      compiled_rule({{"task", "perceptron"}, {"learner", "margin"}, {"N", 1e6}}), 0);
  EXPECT_THAT(predict_with_note(hidden.setup).note, ::testing::HasSubstr("does not declare"));
  EXPECT_TRUE(std::isnan(hidden.theory("eg", 0)));
}

TEST(NetworkVariances, AreRightOrWithheldUpToTheCriticalRate) {
  const std::vector<double> times{1, 10, 100};
  int given = 0;
  for (const double eta : {0.5, 1.5, 1.9, 1.99}) {
    for (const double noise : {0.0, 0.1}) {
      const Point common{{"learner", "sgd"}, {"N", 1e9},         {"eta", eta},
                         {"noise", noise},   {"start", "exact"}, {"r0", 0.1}};
      const Experiment exact(common.with("task", "linear"), times, 0);
      const Experiment network(
          changed(common,
                  {{"task", "committee"}, {"activation", "linear"}, {"K", 1.0}, {"M", 1.0}}),
          times, 0);
      for (std::size_t time = 0; time < times.size(); ++time) {
        const double variance = network.theory("var_eg", time);
        if (std::isnan(variance)) continue;
        ++given;
        EXPECT_NEAR(variance, exact.theory("var_eg", time), 0.01 * variance)
            << eta << " " << noise << " " << times[time];
      }
    }
  }
  EXPECT_GE(given, 12);
}

}  // namespace
}  // namespace learnsweep::test
