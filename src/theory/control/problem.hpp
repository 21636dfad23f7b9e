#pragma once

#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "learnsweep/engines/setup.hpp"
#include "theory/control/rate_curve.hpp"

namespace learnsweep::control {

/// Below this, rounding may decide which of two errors is the smaller.
inline constexpr double kNegligibleError = 1e-14;

/// The flow under one curve.
struct Path {
  /// A step of the solver or a part of one; of a map, that or one leap.
  struct Piece {
    double begin;
    double end;
    std::vector<double> at_begin;
    std::vector<double> at_two_thirds;  ///< only for the adjoint of a differential equation
    bool is_leap = false;
  };

  /// ln error at the end, or infinity if the flow does not get there. Among negligible errors, the
  /// one that is reached first has the lowest score.
  double score = std::numeric_limits<double>::infinity();
  bool is_negligible = false;
  std::vector<double> at_end;
  std::vector<Piece> pieces;
};

/// A model's flow, together with the process that must outlive it.
struct HeldFlow {
  std::shared_ptr<const Process> process;
  std::unique_ptr<Flow> flow;
};

/// A point's flow up to a last time, with the learning rate as its control.
class Problem {
 public:
  /// The point has a flow and a `schedule`, and its rate is otherwise the constant `unit`.
  Problem(const Catalog& catalog, const Protocol& protocol, Point point, std::string observable,
          double unit, double horizon);

  [[nodiscard]] double horizon() const { return horizon_; }
  [[nodiscard]] double unit() const { return unit_; }
  /// The rate at which the optimiser moves as far as plain steps do at the rate 1.
  [[nodiscard]] double ordinary_rate() const;
  [[nodiscard]] HeldFlow flow_under(const RateCurve& curve, double factor = 1) const;
  /// The observable.
  [[nodiscard]] double error_at(const Flow& flow, double time, std::span<const double> at) const;
  /// Whether that may be sampled, and so needs differences over wide steps.
  [[nodiscard]] bool may_be_rough() const { return wanted_.name != "eg"; }

  [[nodiscard]] double score(const RateCurve& curve) { return follow(curve, false).score; }
  /// With pieces that are short enough for the adjoint. The curve's last knot is the horizon.
  [[nodiscard]] Path path(const RateCurve& curve) { return follow(curve, true); }

  /// Whether any curve has ended below 0, where the score has no meaning.
  [[nodiscard]] bool met_negative() const { return met_negative_; }

  /// Work is counted in the reference machine's seconds, so that no result depends on a clock.
  void spend(double drifts) { seconds_ += drifts * drift_seconds_; }
  [[nodiscard]] double seconds_spent() const { return seconds_; }

 private:
  Path follow(const RateCurve& curve, bool for_adjoint);
  /// It leaves the score open, and `at_end` empty if the flow ends early.
  Path solve(const Flow& flow, const RateCurve& curve, bool for_adjoint);
  /// The time from which the error stays negligible.
  [[nodiscard]] double arrival(const Flow& flow, std::span<const Path::Piece> pieces) const;

  const Catalog& catalog_;
  Point point_;
  Setup setup_;  ///< for the measures, which no schedule changes
  Quantity wanted_;
  double unit_;
  double horizon_;
  std::vector<double> jumps_;  ///< the model's own
  double drift_seconds_ = 0;
  double seconds_ = 0;
  bool met_negative_ = false;
};

}  // namespace learnsweep::control
