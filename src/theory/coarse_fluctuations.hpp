#pragma once

#include <span>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "learnsweep/numerics/ode.hpp"

namespace learnsweep {

/// The fluctuations of a flow whose Jacobian and diffusion are costly. Those are found only at
/// knots, wherever the flow has moved by some per cent, and are interpolated in between.
class CoarseFluctuations {
 public:
  /// The arguments outlive it.
  CoarseFluctuations(const Flow& flow, const Flow& rival, std::span<const double> jumps);

  /// Places knots within the solver's last step.
  void follow(const OdeSolver& solver);
  /// Whether it needs no more steps to reach this time.
  [[nodiscard]] bool covers(double time) const { return has_ended_ || knots_.back().time >= time; }

  struct Covariance {
    std::vector<double> best;
    /// Without the correction for the knots' distance. Its distance from `best` bounds that one's
    /// error.
    std::vector<double> rough;
  };
  /// N times the covariance at each of the ascending `times` that the knots reach.
  std::vector<Covariance> covariances(std::span<const double> times,
                                      const Interruption& interruption);
  /// An estimate of their relative error, beyond the interpolation's 1%.
  [[nodiscard]] double error() const { return error_; }
  [[nodiscard]] double end_time() const { return knots_.back().time; }

 private:
  struct Knot {
    double time;
    std::vector<double> at;
  };
  struct Terms {
    std::vector<double> slope;
    std::vector<double> source;
  };

  /// From the last knot, in units of the distance between knots.
  [[nodiscard]] double distance_to(double time, std::span<const double> at) const;
  void add(double time, std::vector<double> at);
  Terms terms_at(std::size_t knot);
  /// Over a share of the interval between two knots.
  [[nodiscard]] std::vector<double> advanced(std::vector<double> covariance, const Terms& before,
                                             const Terms& after, double length, double share) const;

  const Flow& flow_;
  const Flow& rival_;
  std::span<const double> jumps_;
  std::vector<Knot> knots_;
  double followed_ = 0;
  bool has_ended_ = false;
  double error_ = 0;
};

}  // namespace learnsweep
