#include "learnsweep/numerics/ode.hpp"

#include <algorithm>
#include <cmath>

#include <boost/numeric/odeint/stepper/controlled_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>

namespace learnsweep {
namespace {

namespace odeint = boost::numeric::odeint;
using OdeState = std::vector<double>;
using Dopri5 = odeint::runge_kutta_dopri5<OdeState>;

/// The largest of `errors`, in units of what the problem allows for a `step` from `state`.
double relative_error(const OdeProblem& problem, const OdeState& state, const OdeState& rate,
                      double step, const OdeState& errors) {
  OdeState scales(state.size());
  if (problem.scales) problem.scales(state, scales);
  double worst = 0;
  for (std::size_t i = 0; i < state.size(); ++i) {
    const double size = std::abs(state[i]) + step * std::abs(rate[i]) + scales[i];
    worst = std::max(worst, std::abs(errors[i]) /
                                (problem.absolute_tolerance + problem.relative_tolerance * size));
  }
  return worst;
}

struct ErrorChecker {
  template <class Algebra>
  double error(Algebra& /*algebra*/, const OdeState& state, const OdeState& rate,
               const OdeState& errors, double step) const {
    return relative_error(*problem, state, rate, step, errors);
  }

  const OdeProblem* problem;
};

constexpr double kBlowUp = 1e100;
constexpr double kHuge = 1e300;
constexpr int kMaxAttempts = 100'000;
constexpr int kAttemptsBeforeRest = 1'000;

bool is_below(const OdeState& state, double limit) {
  return std::ranges::all_of(state, [limit](double value) { return std::abs(value) < limit; });
}

/// Notices a solution that has come to rest. An explicit method would otherwise creep along the
/// fixed point at its limit of stability, however late the last time is.
class RestDetector {
 public:
  explicit RestDetector(const OdeProblem& problem) : problem_(problem) {}

  bool at_rest(double time, const OdeState& state) {
    if (time < 2 * time_) return false;
    OdeState moved = state_;
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] -= state[i];
    const bool unmoved = !moved.empty() && relative_error(problem_, state, moved, 0, moved) <= 100;
    time_ = time;
    state_ = state;
    return unmoved;
  }

 private:
  const OdeProblem& problem_;
  double time_ = 0;
  OdeState state_;
};

}  // namespace

std::vector<std::vector<double>> solve_ode(const OdeProblem& problem,
                                           std::span<const double> times) {
  const auto system = [&problem](const OdeState& at, OdeState& out, double when) {
    problem.rate(when, at, out);
  };
  odeint::controlled_runge_kutta<Dopri5, ErrorChecker> stepper(ErrorChecker{&problem});
  RestDetector rest(problem);
  OdeState state = problem.start;
  OdeState rate(state.size());
  OdeState next_state(state.size());
  OdeState next_rate(state.size());
  system(state, rate, 0);

  std::vector<OdeState> solution;
  while (solution.size() < times.size() && times[solution.size()] <= 0) solution.push_back(state);
  double time = 0;
  double step = 1e-3;
  for (int attempt = 0; solution.size() < times.size() && attempt < kMaxAttempts; ++attempt) {
    if (step <= 1e-14 * time || step < 1e-100 || !is_below(state, kBlowUp)) break;
    const double tried = step;
    double next_time = time;
    if (stepper.try_step(system, state, rate, next_time, next_state, next_rate, step) ==
        odeint::fail) {
      continue;
    }
    // An error of NaN passes for a success.
    if (!is_below(next_state, kHuge) || !is_below(next_rate, kHuge)) {
      step = tried / 4;
      continue;
    }
    while (solution.size() < times.size() && times[solution.size()] <= next_time) {
      OdeState between(state.size());
      stepper.stepper().calc_state(times[solution.size()], between, state, rate, time, next_state,
                                   next_rate, next_time);
      solution.push_back(std::move(between));
    }
    time = next_time;
    state.swap(next_state);
    rate.swap(next_rate);
    if (attempt > kAttemptsBeforeRest && rest.at_rest(time, state)) {
      solution.resize(times.size(), state);
    }
  }
  return solution;
}

}  // namespace learnsweep
