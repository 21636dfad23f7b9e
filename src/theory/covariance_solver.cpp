#include "theory/covariance_solver.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "theory/fluctuations.hpp"

namespace learnsweep {
namespace {

/// Variances cost several times as much as the flow, and end at this size of its coordinates.
constexpr double kLargestCoordinate = 1e20;
/// Below this share of its magnitude, rounding decides a coordinate's fluctuations.
constexpr double kSmallestShare = 1e-10;
/// Below this one, it decides the slope of a costly drift, whose terms nearly cancel.
constexpr double kLeastResolvedShare = 1e-7;
/// A drift that is rougher than this jumps as single nodes cross a kink.
constexpr double kJaggedDrift = 1e-5;

struct StepControl {
  /// For the error of each entry of S, relative to its two spreads.
  double tolerance;
  /// Noise in the differences does not shrink with the step. So a step as short as this many of the
  /// flow's need only meet a second tolerance, which also overlooks tiny spreads.
  double flow_steps;
  double lenient_tolerance;
  /// Far lower, since a variance may be a small difference of the entries.
  double iteration_tolerance;
};
constexpr StepControl kForExactAverages{1e-6, 1, 1e-5, 1e-10};
constexpr StepControl kForCostlyAverages{2e-3, 2, 1e-2, 1e-7};

/// The largest error of an entry over its spreads, each with a `share` of its coordinate's size.
double relative_step_error(const LyapunovStep& step, std::span<const double> sizes, double share) {
  const std::size_t size = sizes.size();
  const std::vector<double> first = step.solution.at(0);
  const std::vector<double> last = step.solution.at(1);
  const auto spread = [&](std::size_t i) {
    return std::sqrt(std::max(std::abs(first[i * (size + 1)]), std::abs(last[i * (size + 1)]))) +
           share * sizes[i];
  };
  double worst = 0;
  for (std::size_t i = 0; i < size * size; ++i) {
    const double error = std::abs(step.error[i]) / (spread(i / size) * spread(i % size));
    if (!std::isfinite(error)) return HUGE_VAL;
    worst = std::max(worst, error);
  }
  return worst;
}

}  // namespace

// Within a stiff step, each value costs as much as the step. So it asks for as few as it can.
FlowPath::FlowPath(const Flow& flow) : last_(flow.start()) {
  static constexpr std::array kFine{0.0, 0.15, 0.5, 0.85, 1.0};
  static constexpr std::array kCoarse{0.0, 0.5, 1.0};
  places_ = flow.has_costly_diffusion() ? std::span<const double>(kCoarse) : kFine;
}

void FlowPath::extend(const OdeSolver& solver) {
  if (solver.time() == end()) return;
  static constexpr std::array kEnds{0.0, 1.0};
  const std::vector<double> next = solver.at(solver.time());
  const bool is_at_rest = std::ranges::equal(
      last_, next, [](double a, double b) { return std::abs(a - b) <= 1e-10 * std::abs(a); });
  const std::span<const double> places = is_at_rest ? kEnds : places_;
  std::vector<std::vector<double>> values{std::exchange(last_, next)};
  for (const double place : places.subspan(1))
    values.push_back(solver.at(std::lerp(end(), solver.time(), place)));
  steps_.emplace_back(places, std::move(values));
  times_.push_back(solver.time());
}

std::size_t FlowPath::step_at(double time) const {
  return std::lower_bound(times_.begin() + 1, times_.end() - 1, time) - times_.begin() - 1;
}

double FlowPath::step_length_at(double time) const {
  const std::size_t step = step_at(time);
  return times_[step + 1] - times_[step];
}

std::vector<double> FlowPath::at(double time) const {
  const std::size_t step = step_at(time);
  return steps_[step].at((time - times_[step]) / step_length_at(time));
}

CovarianceSolver::CovarianceSolver(const Problem& problem)
    : problem_(problem),
      start_sizes_(sizes_of(problem.flow, problem.flow.start())),
      covariance_(problem.flow.start_covariance()),
      step_(is_costly() ? 0.25 : 0.02) {
  covariance_.resize(start_sizes_.size() * start_sizes_.size());
  samples_.resize(std::ranges::count(problem.times, 0.0), {covariance_, covariance_});
  if (problem.flow.roughness().relative > kJaggedDrift) {
    end_ = VariancesEnd::unresolved;
    source_error_ = 1;
  }
}

void CovarianceSolver::advance(bool path_is_complete) {
  const FlowPath& path = problem_.path;
  while (!is_done() && time_ < path.end()) {
    const auto jump = std::ranges::upper_bound(problem_.jumps, time_);
    double end = time_ + std::min(step_, 1 + 0.75 * time_);
    if (jump != problem_.jumps.end()) end = std::min(end, *jump);
    if (end > path.end() && !path_is_complete) return;
    end = std::min(end, path.end());

    // Each start and each jump has a transient. Beyond those, it should keep up with the flow.
    const std::size_t allowed =
        200 + 4 * path.step_at(time_) + 40 * (jump - problem_.jumps.begin());
    if (attempts_ > allowed || !(step_ > 1e-13 * time_)) {
      end_ = VariancesEnd::unresolved;
    } else if (const VariancesEnd obstacle = obstacle_at(end); obstacle == VariancesEnd::none) {
      try_step(end);
    } else if (end - time_ < 0.01 * time_ + 1e-6) {
      end_ = obstacle;
    } else {
      step_ = (end - time_) / 2;
    }
  }
}

VariancesEnd CovarianceSolver::obstacle_at(double time) const {
  const Flow& flow = problem_.flow;
  const std::vector<double> at = problem_.path.at(time);
  if (std::ranges::any_of(at, [](double x) { return std::abs(x) > kLargestCoordinate; }))
    return VariancesEnd::too_large;
  if (!flow.resolves_diffusion(time * (1 - 1e-14), at)) return VariancesEnd::unknown_source;
  if (!is_costly()) return VariancesEnd::none;
  std::vector<double> scales(at.size());
  flow.smooth_scales(at, scales);
  const double floor = std::max(kLeastResolvedShare, 1e3 * flow.roughness().absolute);
  const bool is_lost =
      scales[0] < floor * sizes_of(flow, at)[0] && at[0] < problem_.path.at(time_)[0];
  return is_lost ? VariancesEnd::unresolved : VariancesEnd::none;
}

LyapunovTerms CovarianceSolver::terms_at(double time) const {
  const Flow& flow = problem_.flow;
  const std::vector<double> at = problem_.path.at(time);
  const std::size_t size = at.size();
  const auto drift = [&](std::span<const double> moved, std::span<double> rate) {
    problem_.interruption();
    flow.sketch_drift(time, moved, rate);
  };
  // The drift and the diffusion at one place may share their quadrature.
  LyapunovTerms terms{.source = std::vector<double>(size * size)};
  std::vector<double> rate(is_costly() ? 0 : size);
  if (!is_costly()) drift(at, rate);
  flow.diffusion(time, at, terms.source);
  terms.slope = jacobian(
      drift, size, at,
      is_costly() ? wide_stencils(flow, at, 1e-5) : narrow_stencils(flow, at, problem_.coarseness),
      rate);
  return terms;
}

void CovarianceSolver::check_source(double time, std::span<const double> source) {
  const std::vector<double> at = problem_.path.at(time);
  std::vector<double> other(source.size());
  problem_.with_other_nodes->diffusion(time, at, other);
  double gap = 0;
  double whole = 0;
  for (std::size_t i = 0; i < source.size(); i += at.size() + 1) {
    gap += std::abs(other[i] - source[i]);
    whole += source[i];
  }
  if (whole > 0) source_error_ = std::max(source_error_, gap / whole);
}

void CovarianceSolver::try_step(double end) {
  const StepControl& control = is_costly() ? kForCostlyAverages : kForExactAverages;
  const double length = end - time_;
  // The last place stays on this side of a jump.
  const auto time_at = [&](double place) {
    return std::min(time_ + place * length, end * (1 - 1e-14));
  };
  std::vector<LyapunovTerms> terms;
  terms.reserve(kRadauPlaces.size());
  for (const double place : kRadauPlaces) terms.push_back(terms_at(time_at(place)));
  if (is_costly() && attempts_ % 4 == 0) check_source(time_at(1), terms.back().source);
  ++attempts_;

  std::vector<double> sizes = sizes_of(problem_.flow, problem_.path.at(end));
  for (double& size : sizes) size += 1e-130;
  std::vector<double> floors = sizes;
  for (double& floor : floors) floor *= kSmallestShare;
  const LyapunovStep step =
      lyapunov_step(covariance_, terms, length, floors, control.iteration_tolerance);

  // The error goes as the fifth power of the length.
  const auto longest = [&](double share, double tolerance) {
    return length * std::pow(problem_.coarseness * tolerance /
                                 (relative_step_error(step, sizes, share) + 1e-30),
                             0.2);
  };
  const double short_enough = control.flow_steps * problem_.path.step_length_at(end);
  const double allowed = std::max(longest(kSmallestShare, control.tolerance),
                                  std::min(short_enough, longest(3e-3, control.lenient_tolerance)));
  // A step that a jump has cut short says nothing against the one that was planned.
  step_ = std::clamp(0.85 * allowed, length / 5, std::max(3 * length, step_));
  if (length <= allowed) accept(step, end, sizes);
}

void CovarianceSolver::accept(const LyapunovStep& step, double end, std::span<const double> sizes) {
  while (!is_done() && problem_.times[samples_.size()] <= end) {
    Sample sample{step.solution.at((problem_.times[samples_.size()] - time_) / (end - time_)),
                  step.error};
    for (std::size_t i = 0; i < sample.rough.size(); ++i) sample.rough[i] += sample.covariance[i];
    samples_.push_back(std::move(sample));
  }
  covariance_ = step.solution.at(1);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const double size = std::max(sizes[i], start_sizes_[i]);
    if (covariance_[i * (sizes.size() + 1)] > 100 * size * size)
      large_since_ = std::min(large_since_, time_);
  }
  time_ = end;
}

}  // namespace learnsweep
