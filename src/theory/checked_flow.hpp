#pragma once

#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "learnsweep/numerics/ode.hpp"
#include "theory/covariance_solver.hpp"

namespace learnsweep {

/// A flow is solved beside a careless twin, whose errors are taken to be this many times its own.
/// That errs on the safe side.
inline constexpr double kTwinExcess = 8;

/// An approximate flow has a twin with other nodes. Its values count until they differ by this
/// much.
inline constexpr double kLostToOtherNodes = 3e-2;

struct FlowState {
  std::vector<double> at;
  std::vector<double> covariance;  ///< empty if it is not followed
};

struct FlowSample {
  FlowState own;
  FlowState twin;
  double relative_error = 0;    ///< an estimate of the largest among the coordinates
  double excess = kTwinExcess;  ///< the twin's distance over the flow's own error
  /// If the averages are costly: the covariance, moved by an estimate of its error.
  std::vector<double> rough_covariance;
  /// Null unless the twin has coordinates of its own, which only this flow can read.
  std::shared_ptr<const Flow> twin_flow;
};

struct CheckedFlow {
  /// One for each time, until the flow ends.
  std::vector<FlowSample> samples;
  /// If it ends early: when, and why. `none` means that errors had grown too large.
  double end_time = std::numeric_limits<double>::infinity();
  OdeEnd end = OdeEnd::none;
  std::string why_undefined;  ///< in the flow's own words; may be empty
  /// For a map: what it took of kFollowingSeconds, and whether its share ended it.
  double following_seconds = 0;
  bool is_out_of_time = false;
  /// Whether all coordinates were about to underflow then.
  bool vanished = false;
  double variances_end_time = std::numeric_limits<double>::infinity();
  VariancesEnd variances_end = VariancesEnd::none;
  double variance_error = 0;  ///< relative, where it is estimated
};

/// Solves the flow for as long as neither rounding nor the solver's errors decide its course.
/// No sample depends on which other `times` are asked for. `interruption` must be set.
CheckedFlow solve_checked(const Flow& flow, std::span<const double> times,
                          const Interruption& interruption);

}  // namespace learnsweep
