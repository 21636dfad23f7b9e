// The theory of a spectrum without shells.
#include "models/inputs/component_groups.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {
namespace {

const Point kUngrouped{{"task", "perceptron"}, {"learner", "adatron"}, {"eta", 0.5}, {"N", 1000.0}};

/// Smooth, oscillating, jumping and humped, some with a teacher that is quite unlike them.
const std::vector<Point> kSpectra{
    {{"spectrum", "30^(-j/N)"}},
    {{"spectrum", "1.05 + sin(j)"}},
    {{"spectrum", "1 + 9*(j > N/3) + j/N"}, {"teacher_spectrum", "j < N/2"}},
    {{"spectrum", "0.01 + exp(-(5*j/N - 2)^2)"}, {"teacher_spectrum", "1 + cos(j)"}},
    {{"spectrum", "j^-0.3"}, {"teacher_spectrum", "j^0.5"}}};

TEST(ComponentGroups, HaveTheSumsOfTheComponentsAndGainByRefinement) {
  constexpr std::size_t kSize = 20'000;
  for (const Point& spectra : kSpectra) {
    const learnsweep::Setup setup = setup_of(changed(kUngrouped, spectra).with("N", 2e4), {1});
    const InputLaw& inputs = setup.process().inputs();
    const Vector variances = inputs.variances(kSize);
    const Vector teacher = inputs.teacher_variances(kSize);
    const auto largest_error = [&](GroupFineness fineness) {
      const Grouping grouping = group_components(inputs, kSize, fineness);
      double error = 0;
      for (const double time : {0.3, 3.0, 30.0}) {
        double noise = 0;
        double left = 0;
        double whole = 0;
        for (std::size_t j = 0; j < kSize; ++j) {
          const double power = variances[j] * (teacher.empty() ? 1 : teacher[j]);
          noise += variances[j] * std::exp(-time * variances[j]) / kSize;
          left += power * std::exp(-time * variances[j]);
          whole += power;
        }
        left /= whole;
        for (const ComponentGroup& group : grouping.groups) {
          noise -= group.size * group.variance * std::exp(-time * group.variance) / kSize;
          left -= group.teacher_share * std::exp(-time * group.variance);
        }
        error = std::max(error, std::abs(noise));
        // The teacher's normalisation takes a term in 1/N from its largest shares.
        if (fineness.nodes > 2) {
          EXPECT_NEAR(left, 0, 2.0 / kSize) << spectra.describe();
        }
      }
      return error;
    };
    EXPECT_LT(largest_error({}), 1e-7) << spectra.describe();
    EXPECT_GT(largest_error({.nodes = 2}), 10 * largest_error({})) << spectra.describe();
  }
}

// Long batches keep the reference cheap, and strain the grouping more than short ones.
TEST(ComponentGroups, GiveTheTheoryOfOneShellForEachComponent) {
  const std::vector<Point> learners{
      {{"learner", "hebb"}, {"weight_decay", 0.3}},
      {{"momentum", 0.8}, {"eta", 0.1}},
      {{"constraint", "spherical"}},
      {{"task", "committee"}, {"learner", "sgd"}, {"start", "exact"}, {"r0", 0.3}},
      {{"averaging", "1/t"}, {"noise", 0.3}}};
  for (std::size_t n = 0; n < kSpectra.size(); ++n) {
    const Point point = changed(changed(kUngrouped, learners[n]), kSpectra[n]).with("batch", 100.0);
    const Experiment grouped(point, {1, 20}, 0);
    const Experiment separate(changed(point, {{"shells", 1000.0}, {"shell_edge", "shell"}}),
                              {1, 20}, 0);
    for (const char* name : {"eg", "q"}) {
      for (const std::size_t time : {0U, 1U}) {
        EXPECT_NEAR(grouped.theory(name, time) / separate.theory(name, time), 1, 1e-5)
            << name << " for " << point.describe();
      }
    }
  }
}

TEST(ComponentGroups, SayWhereTheyAreTooCoarse) {
  const Point point = changed(
      kUngrouped, {{"task", "linear"}, {"learner", "sgd"}, {"N", 2e5}, {"condition", 10.0}});
  EXPECT_THAT(predict_with_note(setup_of(point, {1, 100})).note,
              ::testing::HasSubstr("From alpha = 100, eg is resolved only"));
}

// It decides whether long steps are stable, and no node of a quadrature would lie there.
TEST(ComponentGroups, KeepTheLargestVariance) {
  const learnsweep::Setup setup = setup_of(kUngrouped.with("condition", 10.0), {1});
  const InputLaw& inputs = setup.process().inputs();
  const Grouping grouping = group_components(inputs, 1000);
  EXPECT_EQ(std::ranges::max(grouping.groups, {}, &ComponentGroup::variance).variance,
            inputs.variances(1000)[0]);
}

TEST(SlowComponentGroups, DescribeTheRuns) {
  for (const Point& spectra : {kSpectra[1], kSpectra[2], kSpectra[3], Point{{"condition", 20.0}}}) {
    const Experiment runs(changed(kUngrouped, spectra), {1, 4, 12}, 64);
    for (const char* name : {"eg", "q", "r"}) {
      for (std::size_t time = 0; time < 3; ++time) {
        const double theory = runs.theory(name, time);
        EXPECT_TRUE(agrees(mean_of(runs.sample(name, time)), theory, 3 * theory / 1000))
            << name << " for " << spectra.describe();
      }
    }
  }
}

}  // namespace
}  // namespace learnsweep::test
