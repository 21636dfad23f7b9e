// Beside the flow runs a careless twin, with a looser tolerance and with random nudges larger than
// rounding. Whatever magnifies the flow's errors magnifies the twin's, so their distance measures
// those errors. The nudges matter at a symmetric saddle, which both could leave in the same way.
#include "theory/checked_flow.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "theory/flow_problem.hpp"
#include "theory/fluctuations.hpp"

namespace learnsweep {
namespace {

/// The flow ends once its estimated error passes this.
constexpr double kLargestError = 1e-4;

class CheckedSolver {
 public:
  CheckedSolver(const Flow& flow, std::span<const double> times, const Interruption& interruption)
      : flow_(flow),
        times_(times),
        interruption_(interruption),
        jumps_(flow.jumps(times.empty() ? 0 : times.back())),
        start_(flow.start()),
        start_sizes_(sizes_of(flow, start_)),
        other_nodes_(flow.with_other_nodes()),
        is_approximate_(other_nodes_ && flow.roughness().relative > 0),
        solver_(problem_of(flow)),
        twin_(twin_problem()),
        path_(flow) {
    if (flow.has_fluctuations()) variances_.emplace(variance_problem(1));
  }

  CheckedFlow solve() {
    while (take_samples_of_step(times_.subspan(result_.samples.size()))) {
      if (result_.samples.size() == times_.size()) {
        // The variances' last step may reach further.
        while (wants_path() && solver_.advance()) extend_path();
        return with_variances();
      }
      if (!solver_.advance()) break;
    }
    // Errors also grow just before a pole, which is then the true cause.
    solver_.reach(1.01 * solver_.time());
    result_.end = solver_.end() != OdeEnd::none ? solver_.end() : twin_.end();
    // But a blow-up that has not begun at the last trusted time is itself the work of errors.
    if (result_.end == OdeEnd::blown_up && !has_grown_) result_.end = OdeEnd::none;
    result_.end_time = trusted_time_;
    result_.why_undefined = flow_.why_undefined();
    return with_variances();
  }

 private:
  [[nodiscard]] OdeProblem problem_of(const Flow& flow) const {
    OdeProblem problem = flow_problem(flow, jumps_);
    // Exact averages are quadratures, whose own small steps would slow a stricter solver down.
    if (flow.has_fluctuations() && !other_nodes_) problem.relative_tolerance = 1e-7;
    problem.rate = [this, &flow](double alpha, auto at, auto rate) {
      interruption_();
      flow.drift(alpha, at, rate);
    };
    return problem;
  }

  [[nodiscard]] OdeProblem twin_problem() const {
    OdeProblem problem = problem_of(is_approximate_ ? *other_nodes_ : flow_);
    problem.relative_tolerance *= is_approximate_ ? kTwinExcess : 2 * kTwinExcess;
    problem.jitter =
        2 * (is_approximate_ ? 1 : kTwinExcess) * std::numeric_limits<double>::epsilon();
    return problem;
  }

  [[nodiscard]] CovarianceSolver::Problem variance_problem(double coarseness) const {
    return {flow_, other_nodes_.get(), path_, jumps_, times_, interruption_, coarseness};
  }

  [[nodiscard]] bool wants_path() const { return variances_ && !variances_->is_done(); }

  void extend_path() {
    if (!variances_ || variances_->end() != VariancesEnd::none) return;
    path_.extend(solver_);
    variances_->advance(false);
  }

  CheckedFlow with_variances() {
    if (!variances_) return std::move(result_);
    CovarianceSolver& own = *variances_;
    own.advance(true);
    // Variances of ordinary size are as good as the flow. Large ones can lose their digits as they
    // shrink again, and so are worth a twin of their own.
    CovarianceSolver twin(variance_problem(kTwinExcess));
    const double twin_from = other_nodes_ ? HUGE_VAL : own.large_since();
    if (std::isfinite(twin_from)) twin.advance(true);
    for (std::size_t i = 0; i < result_.samples.size(); ++i) {
      const bool has_twin = times_[i] > twin_from;
      if (i >= own.samples().size() || (has_twin && i >= twin.samples().size())) {
        const CovarianceSolver& ended = i >= own.samples().size() ? own : twin;
        result_.variances_end = ended.end();
        result_.variances_end_time = ended.time();
        break;
      }
      result_.samples[i].own.covariance = own.samples()[i].covariance;
      if (other_nodes_) {
        result_.samples[i].rough_covariance = own.samples()[i].rough;
      } else if (has_twin) {
        result_.samples[i].twin.covariance = twin.samples()[i].covariance;
      }
    }
    result_.variance_error = own.source_error();
    return std::move(result_);
  }

  /// For ascending times within the last step. Empty if the twin has ended.
  std::optional<FlowSample> sample_at(double time) {
    if (!twin_.reach(time)) return std::nullopt;
    FlowSample sample{{solver_.at(time)}, {twin_.at(time)}, 0, is_approximate_ ? 1 : kTwinExcess};
    const std::vector<double> sizes = sizes_of(flow_, sample.own.at);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const double error = std::abs(sample.twin.at[i] - sample.own.at[i]) / sample.excess;
      // Just after a start at 0, a coordinate is no larger than its harmless error.
      const double size = sizes[i] + (start_[i] == 0 ? 1e-9 * start_sizes_[i] : 0);
      if (error > 0) sample.relative_error = std::max(sample.relative_error, error / size);
    }
    return sample;
  }

  /// False if the last step cannot be trusted. That is judged at its end, whatever `times` are.
  bool take_samples_of_step(std::span<const double> times) {
    const std::vector<double> last = solver_.at(solver_.time());
    result_.vanished = std::ranges::all_of(last, [](double x) { return std::abs(x) < 1e-40; });
    std::vector<FlowSample> samples;
    for (const double time : times) {
      if (time > solver_.time()) break;
      std::optional<FlowSample> sample = sample_at(time);
      if (!sample) return false;
      samples.push_back(std::move(*sample));
    }
    // Once in each of the twin's steps is enough.
    if (solver_.time() > next_check_) {
      const std::optional<FlowSample> check = sample_at(solver_.time());
      if (!check || check->relative_error > (is_approximate_ ? kLostToOtherNodes : kLargestError))
        return false;
      next_check_ = twin_.time();
    }
    std::ranges::move(samples, std::back_inserter(result_.samples));
    trusted_time_ = solver_.time();
    extend_path();
    has_grown_ = std::ranges::max(sizes_of(flow_, last)) > 10 * std::ranges::max(start_sizes_);
    return true;
  }

  const Flow& flow_;
  std::span<const double> times_;
  const Interruption& interruption_;
  std::vector<double> jumps_;
  std::vector<double> start_;
  std::vector<double> start_sizes_;
  std::unique_ptr<Flow> other_nodes_;
  bool is_approximate_;
  OdeSolver solver_;
  OdeSolver twin_;
  FlowPath path_;
  std::optional<CovarianceSolver> variances_;
  double trusted_time_ = 0;
  bool has_grown_ = false;
  double next_check_ = 0;
  CheckedFlow result_;
};

}  // namespace

CheckedFlow solve_checked(const Flow& flow, std::span<const double> times,
                          const Interruption& interruption) {
  return CheckedSolver(flow, times, interruption).solve();
}

}  // namespace learnsweep
