#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/models/process.hpp"

namespace learnsweep {

/// A Process that also derives from this may know its limit N → ∞ without having a flow.
class CurveTheory {
 public:
  struct Place {
    /// The part of the teacher that is still to be learnt.
    double unknown;
    /// An estimate of N times the share by which runs have a larger c.
    double excess_of_c;
    /// Sets the observables, as `Flow::report` does.
    std::function<void(const Recorder&)> report;
  };
  struct Curve {
    /// One for each time, until the curve ends.
    std::vector<Place> places;
    /// Why it does, as in "the averages are too rough".
    std::string why_ended;
  };

  virtual ~CurveTheory() = default;
  /// Otherwise `Process::why_no_flow` has the reason.
  [[nodiscard]] virtual bool has_curve() const = 0;
  /// At the ascending `alphas`.
  [[nodiscard]] virtual Curve curve(std::span<const double> alphas,
                                    const Interruption& interruption) const = 0;
};

}  // namespace learnsweep
