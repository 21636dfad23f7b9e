// The flow, and the fluctuations around it: S = N·Cov obeys dS/dα = A S + S Aᵀ + D, where A is the
// flow's Jacobian and D the covariance of one step's increment.
#include "learnsweep/theory/predict.hpp"

#include <algorithm>
#include <cmath>

#include "theory/flow_problem.hpp"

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

/// Variances cost several times as much as the flow, and are not followed through a blow-up.
bool has_blown_up(std::span<const double> at) {
  return std::ranges::any_of(at, [](double coordinate) { return std::abs(coordinate) > 1e20; });
}

void covariance_rate(const Flow& flow, double alpha, std::span<const double> at,
                     std::span<const double> drift, std::span<const double> covariance,
                     std::span<double> rate) {
  const std::size_t size = at.size();
  flow.diffusion(alpha, at, rate);
  const std::vector<double> slope =
      jacobian(flow, at, drift, [&](auto& moved, auto& out) { flow.drift(alpha, moved, out); });
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      for (std::size_t k = 0; k < size; ++k) {
        rate[i * size + j] += slope[i * size + k] * covariance[k * size + j] +
                              slope[j * size + k] * covariance[i * size + k];
      }
    }
  }
}

/// Appends S to the flow's coordinates, and then a mark that is positive once they have blown up.
void add_fluctuations(const Flow& flow, OdeProblem& problem) {
  const std::size_t size = problem.start.size();
  const std::vector<double> start_covariance = flow.start_covariance();
  problem.start.insert(problem.start.end(), start_covariance.begin(), start_covariance.end());
  problem.start.resize(size + size * size + 1);
  problem.relative_tolerance = 1e-7;
  problem.rate = [&flow, size, drift = problem.rate](double alpha, auto state, auto rate) {
    const auto at = state.first(size);
    drift(alpha, at, rate.first(size));
    std::ranges::fill(rate.subspan(size), 0.0);
    if (has_blown_up(at) || state.back() > 0) {
      rate.back() = 1;
    } else {
      covariance_rate(flow, alpha, at, rate.first(size), state.subspan(size),
                      rate.subspan(size, size * size));
    }
  };
  problem.scales = [&flow, size, own = problem.scales](auto state, auto scales) {
    own(state.first(size), scales.first(size));
    std::vector<double> sizes(size);
    flow.magnitudes(state.first(size), sizes);
    const auto spread = [&](std::size_t i) {
      return std::sqrt(std::abs(state[size + i * (size + 1)])) + 3e-3 * sizes[i];
    };
    for (std::size_t i = 0; i < size * size; ++i)
      scales[size + i] = spread(i / size) * spread(i % size);
    scales.back() = 1e300;
  };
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
    OdeProblem problem = flow_problem(*flow);
    const std::size_t size = problem.start.size();
    if (flow->has_fluctuations()) add_fluctuations(*flow, problem);
    problem.rate = [&interruption, rate = problem.rate](double alpha, auto at, auto out) {
      if (interruption) interruption();
      rate(alpha, at, out);
    };
    const auto solution = solve_ode(problem, times);
    for (std::size_t time = 0; time < solution.size(); ++time) {
      const std::span state = solution[time];
      flow->report(state.first(size), Recorder(setup.predictions, columns, time, "theory_"));
      if (!flow->has_fluctuations() || state.back() != 0) continue;
      report_variances(*flow, state.first(size), state.subspan(size), setup, recorders[time]);
    }
  }
  process.predict(setup.steps, recorders);
  return columns;
}

Prediction predict_with_note(const Setup& setup, const Interruption& interruption) {
  return {predict(setup, interruption), theory_outlook(setup)};
}

std::string theory_outlook(const Setup& setup) {
  const Process& process = setup.process();
  if (process.follows_flow() && process.flow() != nullptr) return process.theory_caveat();
  std::string reason = process.why_no_flow();
  if (reason.empty()) {
    reason = process.follows_flow() ? "the model defines none"
                                    : "finite systems leave it from this start";
  }
  const std::string caveat = process.theory_caveat();
  return "No flow: " + reason + (caveat.empty() ? "." : ". " + caveat);
}

}  // namespace learnsweep
