// The flow, and the fluctuations around it: S = N·Cov obeys dS/dα = A S + S Aᵀ + D, where A is the
// flow's Jacobian and D the covariance of one step's increment.
#include "learnsweep/theory/predict.hpp"

#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/ode.hpp"

namespace learnsweep {
namespace {

/// Derivatives are differences over this fraction of a coordinate's smooth scale.
constexpr double kDifferenceStep = 1e-6;

/// The Jacobian of `function`, whose `value` at `at` is known; row-major.
template <class Function>
std::vector<double> jacobian(const Flow& flow, std::span<const double> at,
                             std::span<const double> value, const Function& function) {
  const std::size_t size = at.size();
  std::vector<double> scales(size);
  flow.smooth_scales(at, scales);
  std::vector<double> result(value.size() * size);
  std::vector<double> moved(at.begin(), at.end());
  std::vector<double> above(value.size());
  for (std::size_t j = 0; j < size; ++j) {
    const double step = kDifferenceStep * scales[j];
    if (!(step > 0)) continue;
    moved[j] = at[j] + step;
    function(moved, above);
    moved[j] = at[j];
    for (std::size_t i = 0; i < value.size(); ++i)
      result[i * size + j] = (above[i] - value[i]) / step;
  }
  return result;
}

/// The flow's coordinates, followed by S if it has fluctuations.
OdeProblem flow_problem(const Flow& flow) {
  OdeProblem problem{.start = flow.start()};
  const std::size_t size = problem.start.size();
  if (!flow.has_fluctuations()) {
    problem.rate = [&flow](double alpha, std::span<const double> at, std::span<double> rate) {
      flow.drift(alpha, at, rate);
    };
    return problem;
  }

  const std::vector<double> start_covariance = flow.start_covariance();
  problem.start.insert(problem.start.end(), start_covariance.begin(), start_covariance.end());
  problem.start.resize(size + size * size);
  problem.relative_tolerance = 1e-7;
  problem.rate = [&flow, size](double alpha, std::span<const double> state,
                               std::span<double> rate) {
    const auto at = state.first(size);
    const auto covariance = state.subspan(size);
    const auto growth = rate.subspan(size);
    flow.drift(alpha, at, rate.first(size));
    flow.diffusion(alpha, at, growth);
    const std::vector<double> slope = jacobian(
        flow, at, rate.first(size), [&](auto& moved, auto& out) { flow.drift(alpha, moved, out); });
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < size; ++j) {
        for (std::size_t k = 0; k < size; ++k) {
          growth[i * size + j] += slope[i * size + k] * covariance[k * size + j] +
                                  slope[j * size + k] * covariance[i * size + k];
        }
      }
    }
  };
  return problem;
}

/// Sets "theory_var_X" for each observable X that has one, by linearising the flow's report.
void report_variances(const Flow& flow, std::span<const double> at,
                      std::span<const double> covariance, const Setup& setup,
                      const Recorder& recorder) {
  constexpr std::string_view kPrefix = "theory_var_";
  std::vector<Quantity> observables;
  for (const Quantity& quantity : setup.predictions) {
    if (quantity.name.starts_with(kPrefix))
      observables.push_back({quantity.name.substr(kPrefix.size())});
  }
  Columns values = blank_columns(observables, 1);
  const auto observe = [&](std::span<const double> where, std::span<double> out) {
    flow.report(where, Recorder(observables, values, 0));
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = values[i][0];
  };
  std::vector<double> centre(observables.size());
  observe(at, centre);
  const std::vector<double> slope = jacobian(flow, at, centre, observe);

  const std::size_t size = at.size();
  for (std::size_t i = 0; i < observables.size(); ++i) {
    double variance = 0;
    for (std::size_t j = 0; j < size; ++j) {
      for (std::size_t k = 0; k < size; ++k) {
        variance += slope[i * size + j] * covariance[j * size + k] * slope[i * size + k];
      }
    }
    recorder.set(std::string(kPrefix) + observables[i].name, std::max(variance, 0.0));
  }
}

}  // namespace

Columns predict(const Setup& setup, const Interruption& interruption) {
  const Process& process = setup.process();
  Columns columns = blank_columns(setup.predictions, setup.steps.size());
  std::vector<Recorder> recorders;
  std::vector<double> times;
  for (const std::int64_t step : setup.steps) {
    recorders.emplace_back(setup.predictions, columns, times.size());
    times.push_back(static_cast<double>(step) / static_cast<double>(process.size()));
  }

  if (const std::unique_ptr<Flow> flow = process.follows_flow() ? process.flow() : nullptr) {
    const std::size_t size = flow->start().size();
    OdeProblem problem = flow_problem(*flow);
    problem.rate = [&interruption, rate = problem.rate](double alpha, auto at, auto out) {
      if (interruption) interruption();
      rate(alpha, at, out);
    };
    const auto solution = solve_ode(problem, times);
    for (std::size_t time = 0; time < solution.size(); ++time) {
      const std::span state = solution[time];
      flow->report(state.first(size), Recorder(setup.predictions, columns, time, "theory_"));
      if (!flow->has_fluctuations()) continue;
      report_variances(*flow, state.first(size), state.subspan(size), setup, recorders[time]);
    }
  }
  process.predict(setup.steps, recorders);
  return columns;
}

}  // namespace learnsweep
