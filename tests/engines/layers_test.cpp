// Biases, classes and wide students: the step, the engines and the flow.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "learnsweep/engines/example_sources.hpp"
#include "models/networks/tools.hpp"
#include "support/both_engines.hpp"

namespace learnsweep::test {
namespace {

using Numbers = std::vector<double>;

/// A network of tanh units, or without `v` a field for each class.
struct PlainNetwork {
  Numbers w, v, biases;

  [[nodiscard]] PlainNetwork zeros() const {
    return {Numbers(w.size()), Numbers(v.size()), Numbers(biases.size())};
  }

  void add_gradient(const Example& example, double label, std::size_t classes,
                    PlainNetwork& sums) const {
    const std::size_t units = biases.size();
    const std::size_t size = w.size() / units;
    Numbers g(units);
    Numbers f(classes);
    for (std::size_t k = 0; k < units; ++k) {
      g[k] = std::inner_product(&w[k * size], &w[k * size] + size, example.x.begin(), biases[k]);
      if (v.empty()) f[k] = g[k];
      g[k] = std::tanh(g[k]);
      for (std::size_t c = 0; c < classes && !v.empty(); ++c) f[c] += v[k * classes + c] * g[k];
    }
    Numbers delta{label - f[0]};
    if (classes > 1) {
      double total = 0;
      for (double& output : f) total += output = std::exp(output);
      delta.clear();
      for (std::size_t c = 0; c < classes; ++c)
        delta.push_back((label == static_cast<double>(c) ? 1 : 0) - f[c] / total);
    }
    for (std::size_t k = 0; k < units; ++k) {
      double force = v.empty() ? delta[k] : 0;
      for (std::size_t c = 0; c < classes && !v.empty(); ++c) {
        force += delta[c] * v[k * classes + c] * (1 - g[k] * g[k]);
        sums.v[k * classes + c] += delta[c] * g[k];
      }
      sums.biases[k] += force;
      for (std::size_t j = 0; j < size; ++j) sums.w[k * size + j] += force * example.x[j];
    }
  }
};

PlainNetwork recorded_network(const Experiment& run, std::size_t time) {
  const auto values = [&](const char* name) {
    return std::ranges::count(run.setup.observables, name, &Quantity::name) == 0
               ? Numbers()
               : values_of(run.setup.observables, run.trajectories[0].values, name, time);
  };
  PlainNetwork network{values("w"), values("v").empty() ? values("v_class") : values("v"),
                       values("biases")};
  std::erase_if(network.w, [](double weight) { return std::isnan(weight); });
  return network;
}

/// The label of a committee of tanh units, or the class, with the teachers' biases of unit/4.
double plain_label(const Example& example, bool has_classes) {
  Numbers fields;
  for (const double b : example.teacher_fields)
    fields.push_back(b + static_cast<double>(fields.size() + 1) / 4);
  if (has_classes) return static_cast<double>(std::ranges::max_element(fields) - fields.begin());
  return std::transform_reduce(fields.begin(), fields.end(), 0.0, std::plus(),
                               [](double field) { return std::tanh(field); });
}

void expect_plain_steps(const Point& point) {
  SCOPED_TRACE(point.describe());
  constexpr std::int64_t kSteps = 60;
  const double size = point.number("N");
  const double batch = point.number("batch");
  const bool has_classes = point.text("task") == "argmax";
  const Experiment run({catalog(), {1, {0, kSteps / size}, {"weights"}, {"eg"}}, {point}}, 1);
  const World world = make_world({1, static_cast<std::uint64_t>(size), 0}, run.setup.process());
  ExampleSource examples(world, run.setup.process().inputs(), {});
  PlainNetwork now = recorded_network(run, 0);
  PlainNetwork mean = now;
  PlainNetwork sums = now.zeros();
  PlainNetwork memory = now.zeros();
  for (std::int64_t step = 1; step <= kSteps; ++step) {
    const Example& example = examples.at(step - 1);
    now.add_gradient(example, plain_label(example, has_classes),
                     has_classes ? world.teachers.size() : 1, sums);
    if (step % static_cast<std::int64_t>(batch) != 0) continue;
    const double fading = 1 / (1 + (static_cast<double>(step) - batch) / size);
    for (const auto& [part, rate] : {std::pair(&PlainNetwork::w, 0.3),
                                     {&PlainNetwork::v, 0.02},
                                     {&PlainNetwork::biases, 0.7}}) {
      for (std::size_t n = 0; n < (now.*part).size(); ++n) {
        double& kept = (memory.*part)[n];
        double& weight = (now.*part)[n];
        kept = point.number("momentum") * kept + std::exchange((sums.*part)[n], 0);
        weight +=
            rate * fading / size * (kept - (part == &PlainNetwork::w ? 0.1 * batch * weight : 0));
        (mean.*part)[n] += (batch > 1 ? 0.25 : 1) * (weight - (mean.*part)[n]);
      }
    }
  }
  const PlainNetwork found = recorded_network(run, 1);
  for (const auto part : {&PlainNetwork::w, &PlainNetwork::v, &PlainNetwork::biases})
    EXPECT_THAT(found.*part, ::testing::Pointwise(::testing::DoubleNear(1e-11), mean.*part));
}

TEST(Layers, TakeTheStepWrittenOutPlainly) {
  const Point base{{"learner", "network"},    {"activation", "tanh"},
                   {"engine", "full"},        {"eta", 0.3},
                   {"eta_output", 0.02},      {"eta_bias", 0.7},
                   {"eta_decay", 1.0},        {"weight_decay", 0.1},
                   {"student_bias", "z/2"},   {"output_weights", "z/sqrt(K)"},
                   {"teacher_bias", "unit/4"}};
  const std::vector<Point> shapes{
      {{"task", "committee"}, {"K", 3.0}, {"M", 2.0}, {"N", 19.0}},
      {{"task", "committee"}, {"K", 77.0}, {"M", 2.0}, {"N", 2.0}},
      {{"task", "committee"},
       {"K", 45.0},
       {"M", 3.0},
       {"N", 5.0},
       {"rule", "(y - f)*v*(1 - tanh(h)^2)*(unit <= K)"}},
      {{"task", "argmax"}, {"K", 5.0}, {"M", 3.0}, {"N", 11.0}},
      {{"task", "argmax"}, {"K", 50.0}, {"M", 7.0}, {"N", 7.0}},
      {{"task", "argmax"}, {"learner", "sgd"}, {"M", 3.0}, {"N", 9.0}},
      {{"task", "argmax"}, {"learner", "sgd"}, {"M", 37.0}, {"N", 40.0}},
      {{"task", "committee"}, {"K", 9.0}, {"M", 2.0}, {"N", 33.0}},
      {{"task", "argmax"}, {"K", 131.0}, {"M", 4.0}, {"N", 300.0}}};
  for (const Point& shape : shapes) {
    const Point point = changed(base, shape);
    expect_plain_steps(changed(point, {{"batch", 1.0}, {"momentum", 0.0}}));
    for (const double batch : {3, 11, 45})
      expect_plain_steps(
          changed(point, {{"batch", batch}, {"momentum", 0.5}, {"averaging", "0.25"}}));
  }
}

const std::vector<Point> kLayeredPoints{
    network({{"eta_bias", 0.4}, {"student_bias", "unit/3"}, {"teacher_bias", "0.5 - unit/2"}}),
    network({{"eta_bias", 0.4},
             {"activation", "relu"},
             {"eta", 0.2},
             {"K", 1.0},
             {"teacher_bias", "0.5"},
             {"batch", 3.0},
             {"momentum", 0.5},
             {"averaging", "1/t"}}),
    {{"task", "argmax"},
     {"learner", "sgd"},
     {"M", 3.0},
     {"noise", 0.5},
     {"eta_bias", 0.5},
     {"teacher_bias", "unit/2"}},
    {{"task", "mixture"},
     {"centres", "orthogonal"},
     {"signal", 1.5},
     {"flip", 0.1},
     {"learner", "sgd"},
     {"M", 3.0}},
    {{"task", "argmax"},
     {"learner", "network"},
     {"M", 3.0},
     {"K", 2.0},
     {"eta_output", 0.5},
     {"output_weights", "unit == class"}}};

TEST(Layers, AreTheSameOnBothEngines) {
  for (const Point& point : kLayeredPoints)
    expect_same_on_both_engines(point.with("N", 9.0), {"eg"});
}

void expect_layers_follow_flow(std::span<const Point> points) {
  for (const Point& point : points) {
    SCOPED_TRACE(point.describe());
    const Experiment run(point.with("N", 20'000.0), {3}, 16);
    for (const Quantity& quantity : run.setup.observables) {
      for (std::size_t n = 0; n < quantity.size(); ++n) {
        const double theory = run.theory(quantity.name, 0, n);
        // Sampled flows and errors are good to 1%.
        EXPECT_TRUE(agrees(mean_of(run.sample(quantity.name, 0, n)), theory,
                           quantity.name == "eg" ? 0.01 * theory : 0.004))
            << quantity.name << " " << n;
      }
    }
  }
}

TEST(Layers, FollowTheFlow) {
  expect_layers_follow_flow({kLayeredPoints.data(), 1});
  expect_layers_follow_flow({&kLayeredPoints[2], 1});
}

TEST(SlowLayers, FollowTheFlow) {
  expect_layers_follow_flow(kLayeredPoints);
}

TEST(Layers, KeepTheirBitsThroughPausesAndInAnyLane) {
  std::vector<Point> points = kLayeredPoints;
  points.push_back(changed(
      points.back(), {{"K", 40.0}, {"optimiser", "adam"}, {"batch", 7.0}, {"eta_bias", 0.1}}));
  for (const Point& point : points) {
    SCOPED_TRACE(point.describe());
    const learnsweep::Setup setup(catalog(), {1, {3, 60}, {}, {"eg"}}, {point.with("N", 50.0)});
    const Experiment together(setup, 5);
    Trajectory alone{.replica = 3};
    simulate_with_pauses(std::array{Assignment{&setup, &alone}});
    EXPECT_TRUE(same_bits(alone.values, together.trajectories[3].values));
  }
}

}  // namespace
}  // namespace learnsweep::test
