#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "learnsweep/numerics/ode.hpp"
#include "numerics/lyapunov.hpp"

namespace learnsweep {

/// A flow's solution so far, as a polynomial for each of the solver's steps.
class FlowPath {
 public:
  explicit FlowPath(const Flow& flow);

  /// Adds the solver's last step.
  void extend(const OdeSolver& solver);

  [[nodiscard]] double end() const { return times_.back(); }
  /// The number of the step that holds this time, and that step's length.
  [[nodiscard]] std::size_t step_at(double time) const;
  [[nodiscard]] double step_length_at(double time) const;
  [[nodiscard]] std::vector<double> at(double time) const;

 private:
  std::span<const double> places_;
  std::vector<double> last_;
  std::vector<double> times_{0};
  std::vector<Interpolant> steps_;
};

enum class VariancesEnd : std::uint8_t {
  none,
  too_large,
  unknown_source,  ///< the flow cannot compute its diffusion
  unresolved,      ///< the flow has become too small or too rough for differences
};

/// The fluctuations around a flow: S = N·Cov obeys dS/dα = A S + S Aᵀ + D, where A is the flow's
/// Jacobian and D the covariance of one step's increment. S does not act on the flow, so it takes
/// its own steps along the finished path. These do not depend on the times that are asked for.
class CovarianceSolver {
 public:
  struct Problem {
    const Flow& flow;
    /// Null unless the flow's averages are costly. It then aims at 1%, and not at 10⁻⁶.
    const Flow* with_other_nodes;
    const FlowPath& path;
    std::span<const double> jumps;
    std::span<const double> times;  ///< ascending
    const Interruption& interruption;
    double coarseness = 1;  ///< a factor on its tolerances, and on the steps of differences
  };

  struct Sample {
    std::vector<double> covariance;
    std::vector<double> rough;  ///< the same, moved by a generous estimate of its error
  };

  /// What `problem` refers to outlives it.
  explicit CovarianceSolver(const Problem& problem);

  /// Takes the steps that fit on the path. If that will not grow, the last step is cut to fit.
  void advance(bool path_is_complete);
  [[nodiscard]] bool is_done() const {
    return end_ != VariancesEnd::none || samples_.size() == problem_.times.size();
  }

  /// For the first of the times.
  [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }
  [[nodiscard]] double time() const { return time_; }
  [[nodiscard]] VariancesEnd end() const { return end_; }
  /// From when on a variance has been far larger than its coordinate's square; infinite if never.
  [[nodiscard]] double large_since() const { return large_since_; }
  /// An estimate of the relative error of costly averages.
  [[nodiscard]] double source_error() const { return source_error_; }

 private:
  [[nodiscard]] bool is_costly() const { return problem_.with_other_nodes != nullptr; }
  [[nodiscard]] VariancesEnd obstacle_at(double time) const;
  [[nodiscard]] LyapunovTerms terms_at(double time) const;
  void check_source(double time, std::span<const double> source);
  void try_step(double end);
  void accept(const LyapunovStep& step, double end, std::span<const double> sizes);

  Problem problem_;
  std::vector<double> start_sizes_;
  std::vector<double> covariance_;
  std::vector<Sample> samples_;
  double time_ = 0;
  double step_;
  std::size_t attempts_ = 0;
  VariancesEnd end_ = VariancesEnd::none;
  double large_since_ = std::numeric_limits<double>::infinity();
  double source_error_ = 0;
};

}  // namespace learnsweep
