// One core's rates, through the same `simulate` that a run calls. An item is one example learnt by
// one trajectory. tools/bench turns the rates into ratios.
#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "baseline.hpp"
#include "learnsweep/engines/simulate.hpp"
#include "learnsweep/sweep/sweep.hpp"
#include "learnsweep/theory/predict.hpp"

namespace learnsweep {
namespace {

using BaselineLoop = double (*)(int, std::int64_t, std::uint64_t);

const Catalog& models() {
  static const Catalog standard = standard_catalog();
  return standard;
}

/// Returns whether all trajectories finished.
bool simulate_replicas(const std::vector<std::pair<const Setup*, std::size_t>>& wanted) {
  std::deque<Trajectory> trajectories;
  std::vector<Assignment> assignments;
  for (const auto& [setup, replicas] : wanted) {
    for (std::size_t replica = 0; replica < replicas; ++replica) {
      assignments.push_back({setup, &trajectories.emplace_back(Trajectory{.replica = replica})});
    }
  }
  Monitor monitor;
  simulate(assignments, monitor);
  return std::ranges::all_of(trajectories,
                             [](const Trajectory& one) { return one.status == Status::done; });
}

/// A sweep's simulations with no runner, no theory and no file.
void time_bare_sweep(benchmark::State& state) {
  const Sweep sweep = read_sweep(models(), LEARNSWEEP_MIXED_SWEEP);
  std::deque<Setup> setups;
  std::vector<std::pair<const Setup*, std::size_t>> wanted;
  for (const Request& request : sweep.requests) {
    wanted.emplace_back(&setups.emplace_back(models(), sweep.protocol, request), request.replicas);
  }
  while (state.KeepRunning()) {
    if (!simulate_replicas(wanted)) state.SkipWithError("a trajectory did not finish");
  }
}

void time_simulation(benchmark::State& state, const std::vector<Point>& points,
                     std::int64_t steps) {
  std::deque<Setup> setups;
  double estimated = 0;
  for (const Point& point : points) {
    const Protocol protocol{.alpha = {static_cast<double>(steps) / point.number("N")}};
    const Estimate cost = estimate(setups.emplace_back(models(), protocol, Request{point}));
    estimated += cost.own_seconds + cost.input_seconds / static_cast<double>(points.size());
  }
  const std::size_t replicas = setups[0].replica_granule();
  std::vector<std::pair<const Setup*, std::size_t>> wanted;
  wanted.reserve(setups.size());
  for (const Setup& setup : setups) wanted.emplace_back(&setup, replicas);
  while (state.KeepRunning()) {
    if (!simulate_replicas(wanted)) state.SkipWithError("a trajectory did not finish");
  }
  const auto count = static_cast<std::int64_t>(points.size());
  state.SetItemsProcessed(static_cast<std::int64_t>(state.iterations() * replicas) * steps * count);
  state.counters["estimated_ns"] = 1e9 * estimated / static_cast<double>(steps * count);
}

void add([[maybe_unused]] const std::string& name,
         [[maybe_unused]] const std::function<void(benchmark::State&)>& body) {
// The library keeps what it allocates here, which the analyser takes for a leak.
#ifndef __clang_analyzer__
  benchmark::RegisterBenchmark(name.c_str(), body);
#endif
}

void add_simulation(const std::string& name, const std::vector<Point>& points, std::int64_t steps) {
  add(name, [=](benchmark::State& state) { time_simulation(state, points, steps); });
}

void add_baseline(const std::string& name, BaselineLoop loop, int size, std::int64_t steps) {
  add(name, [=](benchmark::State& state) {
    while (state.KeepRunning()) benchmark::DoNotOptimize(loop(size, steps, 1));
    state.SetItemsProcessed(static_cast<std::int64_t>(state.iterations()) * steps);
  });
}

/// Whether a baseline's mean q at α = 2 is the flow's, to 1% and within its standard error.
bool gives_the_same_physics(BaselineLoop loop, const Point& point) {
  constexpr int kSize = 200;
  constexpr int kRuns = 400;
  double sum = 0;
  double squares = 0;
  for (int run = 0; run < kRuns; ++run) {
    const double q = loop(kSize, std::int64_t{2} * kSize, run);
    sum += q;
    squares += q * q;
  }
  const double mean = sum / kRuns;
  const double error = std::sqrt((squares / kRuns - mean * mean) / kRuns);
  const double flow = predict(Setup(models(), {.alpha = {2}}, {point}))[0][0];
  fmt::print(stderr, "baseline {}: mean q {:.4f} +- {:.4f}, flow {:.4f}\n", point.text("task"),
             mean, error, flow);
  return std::abs(mean - flow) < 4 * error + flow / kSize;
}

const Point kRule{{"task", "perceptron"}, {"learner", "perceptron"}, {"N", 1000.0}};
const Point kCommittee{{"task", "committee"},
                       {"learner", "sgd"},
                       {"N", 1000.0},
                       {"start", R"({"Q":[[1,0],[0,1]],"R":[[0,0],[0,0]]})"}};

void add_networks() {
  const Point trained = kCommittee.with("learner", "network").with("eta_output", 0.1);
  const Point hermite{{"task", "formula"},
                      {"learner", "network"},
                      {"N", 1000.0},
                      {"K", 1.0},
                      {"eta", 0.001},
                      {"target", "hermite(3, b)"},
                      {"activation", "hermite(3, u)"},
                      {"constraint", "spherical"}};
  for (const auto& [name, point] : std::vector<std::pair<std::string, Point>>{
           {"trained", trained},
           {"typed_erf", trained.with("activation", "erf(u/sqrt(2))")},
           // Nearly the same work, but with no named equal.
           {"typed_other", trained.with("activation", "erf(0.7*u)")},
           {"hermite", hermite},
           {"perceptron", kRule}}) {
    add_simulation("network/" + name, {point}, 50'000);
    add_simulation("network/" + name + "/batch", {point.with("batch", 100.0)}, 50'000);
    add_simulation("network/" + name + "/momentum", {point.with("momentum", 0.5)}, 50'000);
  }
}

void add_updates() {
  for (const auto& [name, point] : {std::pair("perceptron", kRule), {"committee", kCommittee}}) {
    const std::string prefix = fmt::format("update/{}/", name);
    add_simulation(prefix + "plain", {point}, 50'000);
    add_simulation(prefix + "averaging", {point.with("averaging", "1/t")}, 50'000);
    add_simulation(prefix + "drift", {point.with("teacher_drift", 0.1)}, 50'000);
  }
  const Point slow = kRule.with("momentum", 0.9).with("eta", 0.1);
  for (const auto& [name, formula] : models().find_key("optimiser")->roles.value().formulas) {
    const std::int64_t steps = name == "sgd" || name == "nesterov" ? 50'000 : 5000;
    add_simulation("update/" + name + "/plain", {slow.with("optimiser", name)}, steps);
    add_simulation("update/" + name + "/typed", {slow.with("optimiser", formula)}, steps);
  }
}

void add_shells_and_conditions() {
  const Point plain = kRule.with("N", 1e4);
  add_simulation("shells/none", {plain}, 50'000);
  for (const int count : {4, 20, 100}) {
    for (const int power : {4, 6, 9}) {
      const Point point = kRule.with("N", std::pow(10.0, power)).with("spectrum", "1/j");
      add_simulation(fmt::format("shells/{}/1e{}", count, power),
                     {point.with("shells", static_cast<double>(count))}, 400'000 / count);
    }
  }
  add_simulation("until/none", {plain}, 50'000);
  for (const char* condition : {"cosine > 2", "eg < 0", "q < 0"})
    add_simulation(std::string("until/") + condition, {plain.with("until", condition)}, 50'000);
}

void add_benchmarks() {
  const Point full = kRule.with("engine", "full");
  add_baseline("baseline/perceptron/1e3", baseline::perceptron, 1000, 5000);
  add_baseline("baseline/perceptron/1e5", baseline::perceptron, 100'000, 200);
  add_baseline("baseline/committee", baseline::committee, 1000, 5000);
  add_simulation("full/perceptron/1e3", {full}, 5000);
  add_simulation("full/perceptron/1e5", {full.with("N", 1e5)}, 1000);
  add_simulation("full/perceptron/10", {full.with("N", 10.0)}, 100'000);
  std::vector<Point> rates;
  std::vector<Point> reduced_rates;
  for (int k = 1; k <= 8; ++k) {
    rates.push_back(full.with("eta", 0.25 * k));
    reduced_rates.push_back(kRule.with("eta", 0.25 * k));
  }
  add_simulation("full/eight_rates", rates, 5000);
  add_simulation("full/committee", {kCommittee.with("engine", "full")}, 5000);
  add_simulation("full/bayes", {full.with("learner", "bayes").with("noise", 0.5)}, 2048);
  for (const int power : {2, 3, 6, 9}) {
    add_simulation(fmt::format("reduced/perceptron/1e{}", power),
                   {kRule.with("N", std::pow(10.0, power))}, 50'000);
  }
  add_simulation("reduced/noisy", {kRule.with("noise", 0.5).with("flip", 0.1)}, 50'000);
  add_simulation("reduced/eight_rates", reduced_rates, 50'000);
  add_simulation("reduced/bayes_scalar", {kRule.with("learner", "bayes-scalar").with("noise", 0.5)},
                 50'000);
  add_simulation("reduced/committee", {kCommittee}, 50'000);
  const Point typed = kRule.with("learner", "formula").with("rule", "(y - sign(h))/2");
  add_simulation("reduced/typed", {typed}, 50'000);
  add_simulation("full/typed", {typed.with("engine", "full")}, 5000);
  add_simulation("reduced/schedule", {kRule.with("schedule", "1/sqrt(1 + alpha)")}, 50'000);
  add_simulation("full/schedule", {full.with("schedule", "1/sqrt(1 + alpha)")}, 5000);
  const Point logistic{{"task", "logistic"}, {"learner", "bayes"}, {"noise", 1.0}, {"N", 10.0}};
  add_simulation("full/logistic", {logistic}, 2048);
  add_simulation("full/typed_logistic",
                 {logistic.with("model", "formula").with("log_likelihood", "-log(1 + exp(-y*h))")},
                 2048);
  add_networks();
  add_updates();
  add_shells_and_conditions();
  add("sweep/mixed", time_bare_sweep);
  add("eigen/matrix_product", [](benchmark::State& state) {
    while (state.KeepRunning()) benchmark::DoNotOptimize(baseline::matrix_product(1000));
    state.SetItemsProcessed(static_cast<std::int64_t>(state.iterations()) * 2'000'000'000);
  });
  add("theory/hundred_points", [](benchmark::State& state) {
    while (state.KeepRunning()) {
      for (int k = 0; k < 100; ++k) {
        const Point point =
            kRule.with("noise", 0.1 * (k % 10)).with("eta", 0.2 + 0.02 * (k - k % 10));
        benchmark::DoNotOptimize(predict(Setup(models(), {.alpha = {0, 5, 10, 20}}, {point})));
      }
    }
    state.SetItemsProcessed(static_cast<std::int64_t>(state.iterations()));
  });
}

}  // namespace
}  // namespace learnsweep

int main(int argc, char** argv) {
  namespace ls = learnsweep;
  benchmark::Initialize(&argc, argv);
  if (!ls::gives_the_same_physics(ls::baseline::perceptron, ls::kRule) ||
      !ls::gives_the_same_physics(ls::baseline::committee, ls::kCommittee)) {
    return 1;
  }
  ls::add_benchmarks();
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
