#include <cmath>
#include <numbers>

#include "learnsweep/engines/example_sources.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {
namespace {

const Point kBase{{"task", "perceptron"}, {"learner", "perceptron"}};

void expect_engines_agree(const Point& changes, double size, std::size_t replicas) {
  const Point point = changed(kBase, changes).with("N", size);
  const Experiment full(point.with("engine", "full"), {1, 4}, replicas);
  const Experiment reduced(point.with("engine", "reduced"), {1, 4}, replicas);
  for (const Quantity& observable : full.setup.observables) {
    for (std::size_t time = 0; time < 2; ++time) {
      EXPECT_TRUE(same_distribution(full.sample(observable.name, time),
                                    reduced.sample(observable.name, time)))
          << point.describe() << ": " << observable.name;
    }
  }
}

TEST(Engines, AgreeInDistributionForTheClassicRules) {
  for (const Point& changes : std::vector<Point>{
           {},
           {{"learner", "hebb"}, {"noise", 0.5}, {"weight_decay", 0.3}, {"start", "random"}},
           {{"learner", "adatron"}, {"flip", 0.1}, {"eta_decay", 1.0}, {"r0", 0.3}}}) {
    for (const double size : {2.0, 3.0, 10.0}) expect_engines_agree(changes, size, 20000);
    expect_engines_agree(changes, 100, 5000);
  }
}

TEST(Engines, AgreeInDistributionForTheOtherLearnersAndInputs) {
  for (const Point& changes : std::vector<Point>{
           {{"inputs", "sphere"}},
           {{"inputs", "mixed"}, {"atom", "teacher"}, {"q0", 0.0}},
           {{"learner", "sgd"}, {"noise", 0.5}, {"eta", 0.3}},
           {{"learner", "bayes-scalar"}},
           {{"learner", "bayes-scalar"}, {"task", "linear"}, {"noise", 0.5}},
           {{"learner", "bayes-scalar"}, {"task", "axis"}, {"potential", "clusters"}},
           {{"learner", "sgd"}, {"task", "axis"}, {"potential", "spike"}},
           {{"task", "walk"}, {"confine", 1.5}}}) {
    for (const double size : {3.0, 10.0}) expect_engines_agree(changes, size, 8000);
  }
}

TEST(Engines, TheComparisonNoticesARateThatIsOffByThreePerCent) {
  const Point point = changed(kBase, {{"learner", "hebb"}, {"N", 10.0}});
  EXPECT_FALSE(
      same_distribution(Experiment(point.with("engine", "full"), {4}, 20000).sample("q", 0),
                        Experiment(point.with("eta", 1.03), {4}, 20000).sample("q", 0)));
}

TEST(Engines, StartExactlyWhereTheyAreAsked) {
  for (const Point& changes :
       std::vector<Point>{{{"engine", "full"}}, {{"engine", "reduced"}}, {{"condition", 50.0}}}) {
    const Experiment start(
        changed(changed(kBase, {{"N", 37.0}, {"q0", 2.0}, {"r0", -0.5}}), changes), {0}, 1);
    EXPECT_NEAR(start.sample("q", 0)[0], 2, 1e-14);
    EXPECT_NEAR(start.sample("r", 0)[0], -0.5, 1e-14);
  }
}

TEST(Engines, KeepTheErrorAccurateNearTheTeacher) {
  const Point point = changed(kBase, {{"N", 500.0}, {"q0", 1.0}, {"r0", 1 - 0x1p-41}});
  for (const std::string engine : {"full", "reduced"}) {
    const double eg = Experiment(point.with("engine", engine), {0}, 1).sample("eg", 0)[0];
    EXPECT_NEAR(eg * std::numbers::pi / 0x1p-20, 1, 1e-8);
  }
}

std::vector<double> input_components(const Point& law, std::size_t component, std::int64_t steps) {
  const Model model = catalog().build(changed(kBase, law).with("N", 5.0));
  const World world = make_world({1, 5, 0}, *model.process);
  ExampleSource source(world, model.process->inputs(), {});
  std::vector<double> values;
  for (std::int64_t step = 0; step < steps; ++step) values.push_back(source.at(step).x[component]);
  return values;
}

TEST(InputLaws, HaveZeroMeanAndTheStatedVariance) {
  for (const Point& law : std::vector<Point>{{},
                                             {{"inputs", "sphere"}},
                                             {{"inputs", "binary"}},
                                             {{"inputs", "student-t"}, {"dof", 8.0}}}) {
    const std::vector<double> values = input_components(law, 4, 200'000);
    EXPECT_TRUE(agrees(mean_of(values), 0)) << law.describe();
    EXPECT_TRUE(agrees(mean_square_about(values, 0), 1)) << law.describe();
  }
  const Point conditioned{{"condition", 16.0}};
  EXPECT_TRUE(agrees(variance_of(input_components(conditioned, 0, 200'000)), 80.0 / 31));
  EXPECT_TRUE(agrees(variance_of(input_components(conditioned, 4, 200'000)), 5.0 / 31));
}

TEST(InputLaws, ALongInputDrawnInPiecesIsTheWholeDrawWithItsFields) {
  for (const double teachers : {1, 2, 3}) {
    const Point point{{"task", "committee"}, {"learner", "sgd"}, {"N", 9'999.0}, {"M", teachers}};
    const learnsweep::Setup setup = setup_of(point, {1});
    const InputLaw& law = setup.process().inputs();
    const World world = make_world({.seed = 1, .size = 9'999}, setup.process());
    VectorStream stream(world.key, Purpose::inputs, 0);
    ScalarStream shape(world.key, Purpose::input_shape);
    Vector whole(padded(world.size()));
    for (int step = 0; step <= 1; ++step) law.draw(world, stream, shape, whole);

    ExampleSource source(world, law, {});
    const Example& example = source.at(1);
    EXPECT_TRUE(std::ranges::equal(example.x, whole));
    EXPECT_NEAR(example.squared_length, dot(whole, whole), 1e-9);
    for (std::size_t m = 0; m < world.teachers.size(); ++m) {
      EXPECT_NEAR(example.teacher_fields[m], dot(world.teachers[m], whole), 1e-13);
    }
  }
}

TEST(InputLaws, StudentComponentsHaveTheirTails) {
  // With 3 degrees of freedom and variance 1, P(x > a) = ½ − (a/(1 + a²) + arctan a)/π.
  const std::vector<double> values =
      input_components({{"inputs", "student-t"}, {"dof", 3.0}}, 0, 500'000);
  for (const double a : {0.3, 1.0, 4.0, 10.0}) {
    const double expected = 5e5 * (0.5 - (a / (1 + a * a) + std::atan(a)) / std::numbers::pi);
    const auto above = std::ranges::count_if(values, [a](double x) { return x > a; });
    EXPECT_TRUE(agrees({static_cast<double>(above), std::sqrt(expected)}, expected)) << a;
  }
}

}  // namespace
}  // namespace learnsweep::test
