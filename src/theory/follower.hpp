#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "theory/checked_flow.hpp"

namespace learnsweep {

/// What all followers of one point may take together, in seconds of the reference machine.
inline constexpr double kFollowingSeconds = 120;

/// The drift; or for a map, that of the differential equation whose solution passes through its
/// states, if they change slowly. `alpha` is kept within `earliest` and `latest`.
void smooth_drift(const Flow& flow, double alpha, std::span<const double> at,
                  std::span<double> rate, double earliest = 0,
                  double latest = std::numeric_limits<double>::infinity());

/// Follows a flow or a map, step by step. A map takes its leaps one by one while they are long, and
/// is otherwise solved as a differential equation, so that their number does not matter.
class Follower {
 public:
  struct Care {
    double tolerance;
    /// Leaps are long if they change a coordinate by this share. The error is a third of its square
    /// for each factor of e.
    double long_leap;
    /// Whether to go on leaping while that is cheaper than solving a large stiff system.
    bool weighs_cost = true;
  };

  /// `on_drift` is called for each evaluation. No step passes one of `stops`. It draws on
  /// `seconds_left`, which others may share, and ends when that is used up. That and `flow` outlive
  /// it.
  Follower(const Flow& flow, std::vector<double> stops, Care care, Interruption on_drift,
           double& seconds_left);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

  /// False if the solution has ended.
  bool advance();
  /// Steps until `time` is covered. False if the solution ends before.
  bool reach(double time);
  /// Keeps its state until that time, and goes on from there.
  void rest_until(double time);
  [[nodiscard]] bool covers(double time) const;

  [[nodiscard]] double time() const;
  /// For a time within the last step. A map gives its state after the last whole leap.
  [[nodiscard]] std::vector<double> at(double time) const;
  [[nodiscard]] OdeEnd end() const { return end_; }
  /// Whether the last step was a single leap.
  [[nodiscard]] bool has_leapt() const { return !solver_; }
  /// Whether all steps were.
  [[nodiscard]] bool is_exact() const { return is_exact_; }

 private:
  [[nodiscard]] std::int64_t leaps_by(double time) const;
  [[nodiscard]] double start_of_leap() const;
  void spend(double drifts);
  void begin_stretch();
  void find_rate();
  [[nodiscard]] bool is_fast() const;
  void begin_gliding();
  void leap();
  void glide();

  const Flow& flow_;
  std::vector<double> stops_;
  Care care_;
  Interruption on_drift_;
  double stride_;
  double drift_seconds_;
  double& seconds_left_;
  OdeEnd end_ = OdeEnd::none;
  bool is_exact_ = true;

  std::optional<OdeSolver> solver_;
  double offset_ = 0;        ///< the time of the solver's 0, for a flow
  std::int64_t origin_ = 0;  ///< the leaps before the solver's time 0
  std::int64_t leaps_ = 0;
  std::int64_t leaps_before_ = 0;
  std::int64_t earliest_glide_ = 0;
  std::int64_t stretch_end_ = 0;  ///< the first leap at or after the next stop
  double next_stop_ = std::numeric_limits<double>::infinity();
  std::vector<double> at_;
  std::vector<double> before_;
  std::vector<double> rate_;
};

/// What `solve_checked` is to a flow.
CheckedFlow solve_map(const Flow& map, std::span<const double> times,
                      const Interruption& interruption);

}  // namespace learnsweep
