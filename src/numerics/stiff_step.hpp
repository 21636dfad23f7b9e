#pragma once

#include <array>
#include <functional>
#include <vector>

namespace learnsweep {

using OdeState = std::vector<double>;
using OdeSystem = std::function<void(const OdeState& state, OdeState& rate, double time)>;

/// A point of a solution.
struct OdePoint {
  double time = 0;
  OdeState state;
  OdeState rate;
};

/// A system's Jacobian at one point, by differences, and the implicit steps that it allows.
class Linearisation {
 public:
  /// Differences span a small part of `units`, which holds a typical size for each component.
  /// They are wider where rounding would hide them.
  Linearisation(const OdeSystem& system, const OdePoint& point, OdeState units);

  /// Whether the Jacobian is still the same at another point, judging by one direction.
  [[nodiscard]] bool holds_at(const OdeSystem& system, const OdePoint& point) const;
  /// The rate at which the most unstable mode grows; 0 if all are stable, and infinite if unknown.
  [[nodiscard]] double growth_rate() const { return growth_rate_; }

  struct Step {
    OdeState state;
    OdeState error;
    OdeState blur;  ///< so much of the error may come from rounding
  };
  /// Euler's linearly implicit method, extrapolated to fourth order. The order does not rest on
  /// the Jacobian being exact. A long step damps every mode, even one that ought to grow.
  [[nodiscard]] Step step(const OdeSystem& system, const OdePoint& from, double length) const;

 private:
  void allow_for_rounding(const OdeSystem& system, const OdePoint& point);

  OdeState units_;
  std::array<OdeState, 3> rounding_;  ///< samples of the rate's rounding errors
  std::vector<double> jacobian_;      ///< in those units, by columns
  double growth_rate_ = 0;
};

}  // namespace learnsweep
