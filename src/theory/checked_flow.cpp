// Beside the flow runs a careless twin, with a looser tolerance and with random nudges larger than
// rounding. Whatever magnifies the flow's errors magnifies the twin's, so their distance measures
// those errors. The nudges matter at a symmetric saddle, which both could leave in the same way.
#include "theory/checked_flow.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <random>
#include <utility>

#include "theory/coarse_fluctuations.hpp"
#include "theory/flow_problem.hpp"
#include "theory/fluctuations.hpp"

namespace learnsweep {
namespace {

/// The flow ends once its estimated error passes this.
constexpr double kLargestError = 1e-4;

std::vector<double> sizes_of(const Flow& flow, std::span<const double> at) {
  std::vector<double> sizes(at.size());
  flow.magnitudes(at, sizes);
  for (std::size_t i = 0; i < at.size(); ++i) sizes[i] = std::max(sizes[i], std::abs(at[i]));
  return sizes;
}

class CheckedSolver {
 public:
  CheckedSolver(const Flow& flow, double horizon, const Interruption& interruption)
      : flow_(flow),
        interruption_(interruption),
        jumps_(flow.jumps(horizon)),
        start_(flow.start()),
        start_sizes_(sizes_of(flow, start_)),
        rival_(flow.rival()),
        is_approximate_(rival_ && flow.roughness().relative > 0),
        carries_variances_(flow.has_fluctuations() && !rival_),
        solver_(problem(carries_variances_, 1)),
        twin_(is_approximate_ ? rival_problem() : careless(problem(false, 1))) {
    if (rival_ && flow.has_fluctuations()) coarse_.emplace(flow, *rival_, jumps_);
  }

  CheckedFlow solve(std::span<const double> times) {
    while (take_samples_of_step(times.subspan(result_.samples.size()))) {
      if (result_.samples.size() == times.size()) return with_coarse_variances(times, true);
      if (!advance()) break;
    }
    // Errors also grow just before a pole, which is then the true cause.
    solver_->reach(1.01 * solver_->time());
    result_.end = solver_->end() != OdeEnd::none ? solver_->end() : twin_.end();
    // But a blow-up that has not begun at the last trusted time is itself the work of errors.
    if (result_.end == OdeEnd::blown_up && !has_grown_) result_.end = OdeEnd::none;
    result_.end_time = trusted_time_;
    result_.why_undefined = flow_.why_undefined();
    return with_coarse_variances(times.first(result_.samples.size()), false);
  }

 private:
  /// Variances that the solver cannot follow are left behind, and the flow goes on alone.
  bool advance() {
    if (!carries_variances_) return solver_->advance();
    if (!is_crawling_at_rest()) {
      if (solver_->advance()) return true;
      if (solver_->end() != OdeEnd::exhausted) return false;
    }
    end_variances();
    result_.variances_unresolved = true;
    carries_variances_ = false;
    solver_.emplace(problem(false, 1));
    return solver_->reach(trusted_time_);
  }

  /// The variances' rate is a difference over a smooth scale, and is noise once that has vanished.
  bool is_crawling_at_rest() {
    constexpr int kLap = 100;
    if (++steps_ % kLap != 0) return false;
    const double now = solver_->time();
    if (now > 1.05 * std::exchange(lap_start_, now)) return false;
    const std::vector<double> at = state_of(*solver_, now).at;
    std::vector<double> scales(at.size());
    flow_.smooth_scales(at, scales);
    return scales[0] < 1e-12 * sizes_of(flow_, at)[0];
  }

  CheckedFlow with_coarse_variances(std::span<const double> times, bool may_go_on) {
    if (!coarse_ || times.empty()) return std::move(result_);
    while (may_go_on && !coarse_->covers(times.back()) && solver_->advance())
      coarse_->follow(*solver_);
    auto covariances = coarse_->covariances(times, interruption_);
    for (std::size_t i = 0; i < covariances.size(); ++i) {
      result_.samples[i].own.covariance = std::move(covariances[i].best);
      result_.samples[i].rough_covariance = std::move(covariances[i].rough);
    }
    result_.variance_error = coarse_->error();
    result_.variances_unresolved = true;
    if (covariances.size() < times.size()) result_.variances_end_time = coarse_->end_time();
    return std::move(result_);
  }

  [[nodiscard]] OdeProblem rival_problem() const {
    OdeProblem result = flow_problem(*rival_, jumps_);
    result.rate = [this](double alpha, auto at, auto out) {
      interruption_();
      rival_->drift(alpha, at, out);
    };
    result.relative_tolerance *= kTwinExcess;
    result.jitter = 2 * std::numeric_limits<double>::epsilon();
    return result;
  }

  [[nodiscard]] OdeProblem problem(bool with_variances, double coarseness) const {
    OdeProblem result = flow_problem(flow_, jumps_);
    // The variances rest on differences, which are too noisy for the usual tolerance.
    if (flow_.has_fluctuations() && !rival_) result.relative_tolerance = 1e-7;
    if (with_variances) add_fluctuations(flow_, result, coarseness);
    result.rate = [this, rate = std::move(result.rate)](double alpha, auto at, auto out) {
      interruption_();
      rate(alpha, at, out);
    };
    return result;
  }

  static OdeProblem careless(OdeProblem problem) {
    problem.relative_tolerance *= 2 * kTwinExcess;
    problem.jitter = 2 * kTwinExcess * std::numeric_limits<double>::epsilon();
    return problem;
  }

  [[nodiscard]] FlowState state_of(const OdeSolver& solver, double time) const {
    const std::vector<double> state = solver.at(time);
    const auto middle = state.begin() + std::ssize(start_);
    return {{state.begin(), middle}, {middle, state.end()}};
  }

  /// For ascending times within the last step. Empty if the twin has ended.
  std::optional<FlowSample> sample_at(double time) {
    if (!twin_.reach(time)) return std::nullopt;
    FlowSample sample{state_of(*solver_, time), state_of(twin_, time), 0,
                      is_approximate_ ? 1 : kTwinExcess};
    const std::vector<double> sizes = sizes_of(flow_, sample.own.at);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const double error = std::abs(sample.twin.at[i] - sample.own.at[i]) / sample.excess;
      // Just after a start at 0, a coordinate is no larger than its harmless error.
      const double size = sizes[i] + (start_[i] == 0 ? 1e-9 * start_sizes_[i] : 0);
      if (error > 0) sample.relative_error = std::max(sample.relative_error, error / size);
    }
    return sample;
  }

  /// Variances of ordinary size are as good as the flow. Large ones can lose their digits as they
  /// shrink again, and so are worth a twin of their own.
  void watch_variances(const FlowState& state) {
    if (state.covariance.empty()) return;
    if (is_too_large_for_variances(state.at)) end_variances();
    if (std::isinf(result_.variances_end_time) &&
        !flow_.resolves_diffusion(solver_->time(), state.at)) {
      result_.diffusion_unresolved = true;
      end_variances();
    }
    const std::vector<double> sizes = sizes_of(flow_, state.at);
    for (std::size_t i = 0; i < sizes.size() && !variance_twin_; ++i) {
      const double size = std::max(sizes[i], start_sizes_[i]);
      if (state.covariance[i * (sizes.size() + 1)] > 100 * size * size)
        variance_twin_.emplace(careless(problem(true, kTwinExcess)));
    }
  }

  void end_variances() {
    result_.variances_end_time = std::min(result_.variances_end_time, trusted_time_);
  }

  void check_variances(double time, FlowSample& sample) {
    if (std::isinf(result_.variances_end_time)) {
      if (!variance_twin_) return;
      if (variance_twin_->reach(time)) {
        sample.twin = state_of(*variance_twin_, time);
        return;
      }
      end_variances();
    }
    sample.own.covariance.clear();
  }

  /// False if the last step cannot be trusted. That is judged at its end, whatever `times` are.
  bool take_samples_of_step(std::span<const double> times) {
    const FlowState last = state_of(*solver_, solver_->time());
    result_.vanished = std::ranges::all_of(last.at, [](double x) { return std::abs(x) < 1e-40; });
    watch_variances(last);
    std::vector<FlowSample> samples;
    for (const double time : times) {
      if (time > solver_->time()) break;
      std::optional<FlowSample> sample = sample_at(time);
      if (!sample) return false;
      check_variances(time, *sample);
      samples.push_back(std::move(*sample));
    }
    // Once in each of the twin's steps is enough.
    if (solver_->time() > next_check_) {
      const std::optional<FlowSample> check = sample_at(solver_->time());
      if (!check || check->relative_error > (is_approximate_ ? kLostToRival : kLargestError))
        return false;
      next_check_ = twin_.time();
    }
    std::ranges::move(samples, std::back_inserter(result_.samples));
    trusted_time_ = solver_->time();
    if (coarse_) coarse_->follow(*solver_);
    has_grown_ = std::ranges::max(sizes_of(flow_, last.at)) > 10 * std::ranges::max(start_sizes_);
    return true;
  }

  const Flow& flow_;
  const Interruption& interruption_;
  std::vector<double> jumps_;
  std::vector<double> start_;
  std::vector<double> start_sizes_;
  std::unique_ptr<Flow> rival_;
  bool is_approximate_;
  bool carries_variances_;
  std::optional<OdeSolver> solver_;
  OdeSolver twin_;
  std::optional<OdeSolver> variance_twin_;
  std::optional<CoarseFluctuations> coarse_;
  double trusted_time_ = 0;
  bool has_grown_ = false;
  double next_check_ = 0;
  std::int64_t steps_ = 0;
  double lap_start_ = 0;
  CheckedFlow result_;
};

}  // namespace

CheckedFlow solve_checked(const Flow& flow, std::span<const double> times,
                          const Interruption& interruption) {
  return CheckedSolver(flow, times.empty() ? 0 : times.back(), interruption).solve(times);
}

}  // namespace learnsweep
