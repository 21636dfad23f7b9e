#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/models/quantities.hpp"

namespace learnsweep {

/// The deterministic limit N → ∞ of a process: Reents and Urbanczik's dQ/dα = G(Q), equation (11).
///
/// A flow is written in coordinates of its own choice, since the order parameters themselves lose
/// digits as the student nears the teacher. By default the coordinates are the order parameters.
/// One thread uses it at a time.
class Flow {
 public:
  virtual ~Flow() = default;

  /// The coordinates at α = 0.
  [[nodiscard]] virtual std::vector<double> start() const = 0;
  virtual void drift(double alpha, std::span<const double> at, std::span<double> rate) const = 0;
  /// Sets the observables, under the simulation's names: "q", "eg", ...
  virtual void report(double alpha, std::span<const double> at, const Recorder& recorder) const = 0;
  /// The ascending times at which the drift changes abruptly. The solver stops at each, and so
  /// cannot step over a short episode. Those past the `horizon` may be missing.
  [[nodiscard]] virtual std::vector<double> jumps(double /*horizon*/) const { return {}; }
  /// Why the drift has been NaN, as in "the average does not converge"; may be empty.
  [[nodiscard]] virtual std::string why_undefined() const { return ""; }
  /// A sentence on why finite systems do not follow it from here on; empty if none is known.
  [[nodiscard]] virtual std::string doubt(double /*alpha*/, std::span<const double> /*at*/) const {
    return "";
  }
  /// The nominal time of one call of `drift`. Methods are chosen by it, so no clock may set it.
  [[nodiscard]] virtual double drift_seconds() const { return 1e-5; }

  /// For a flow whose averages are approximate or costly: the same flow with other nodes, so that
  /// their distance shows the error. The variances of such a flow are followed only to 1%.
  [[nodiscard]] virtual std::unique_ptr<Flow> with_other_nodes() const { return nullptr; }
  /// The accuracy that is worth asking of the solver; 0 if the drift is exact.
  struct Roughness {
    double relative = 0;
    double absolute = 0;
  };
  [[nodiscard]] virtual Roughness roughness() const { return {}; }
  /// A cheaper drift, whose derivatives are good to about 1%.
  virtual void sketch_drift(double alpha, std::span<const double> at,
                            std::span<double> rate) const {
    drift(alpha, at, rate);
  }
  /// Whether `diffusion` is so costly that it is found at few places.
  [[nodiscard]] virtual bool has_costly_diffusion() const { return false; }

  /// If positive, this is a map: after each interval of this length, the coordinates leap by the
  /// stride times the drift.
  [[nodiscard]] virtual double stride() const { return 0; }
  /// For a map: the flow that it tends to as its steps shrink, if that one has variances.
  [[nodiscard]] virtual std::unique_ptr<Flow> limit() const { return nullptr; }

  /// The same with estimates of the terms that it neglects in a system of this `size`, and with
  /// typical fluctuations to one `side`, ±1. The theory ends where the mean of both sides departs
  /// from it. Null if there is no such estimate.
  [[nodiscard]] virtual std::unique_ptr<Flow> at_finite_size(double /*size*/,
                                                             double /*side*/) const {
    return nullptr;
  }
  /// For a mean over runs that differ widely: coordinates of typical runs, with that same mean.
  [[nodiscard]] virtual std::vector<std::vector<double>> scatter(
      std::span<const double> /*at*/) const {
    return {};
  }

  /// Whether the flow also describes the fluctuations, through the next functions.
  [[nodiscard]] virtual bool has_fluctuations() const { return false; }
  /// N times the covariance of the start, row-major. Empty means zero.
  [[nodiscard]] virtual std::vector<double> start_covariance() const { return {}; }
  /// The covariance of one step's increment, equation (9), row-major.
  virtual void diffusion(double /*alpha*/, std::span<const double> /*at*/,
                         std::span<double> /*covariance*/) const {}
  /// False where that is not accurate. The variances end there.
  [[nodiscard]] virtual bool resolves_diffusion(double /*alpha*/,
                                                std::span<const double> /*at*/) const {
    return true;
  }
  /// For each coordinate, a distance over which the drift is smooth; 0 on a singular boundary.
  virtual void smooth_scales(std::span<const double> /*at*/, std::span<double> scales) const {
    std::ranges::fill(scales, 1.0);
  }

  /// For each coordinate, the size of the terms that make it up. It sets the rounding error, below
  /// which the solver does not try to resolve it.
  virtual void magnitudes(std::span<const double> /*at*/, std::span<double> sizes) const {
    std::ranges::fill(sizes, 1.0);
  }

  /// Consecutive coordinates that are the lower triangle, by rows, of a positive semidefinite
  /// matrix. One of size 1 is a coordinate that cannot be negative.
  struct Gram {
    std::size_t first;
    std::size_t size;
  };
  /// They bound the states, so the search for fixed points takes its derivatives from within.
  [[nodiscard]] virtual std::vector<Gram> grams() const { return {}; }
  /// The quantities that a constraint holds at their first values, such as a student's length.
  [[nodiscard]] virtual std::vector<double> invariants(std::span<const double> /*at*/) const {
    return {};
  }

  /// The order parameters, as `State::order_parameters` lists them, at these coordinates.
  [[nodiscard]] virtual std::vector<double> order_parameters(std::span<const double> at) const {
    return {at.begin(), at.end()};
  }
  /// G itself: the rates of the order parameters. NaN where no state has them.
  virtual void order_drift(double alpha, std::span<const double> order,
                           std::span<double> rate) const {
    drift(alpha, order, rate);
  }
};

}  // namespace learnsweep
