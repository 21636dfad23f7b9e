#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace learnsweep {

struct OdeProblem {
  std::function<void(double time, std::span<const double> state, std::span<double> rate)> rate;
  std::vector<double> start;  ///< at time 0
  double relative_tolerance = 1e-9;
  double absolute_tolerance = 1e-12;
  /// Optional. A component's error is judged against its size plus this scale, so that one which is
  /// small beside the others is not resolved below their rounding errors.
  std::function<void(std::span<const double> state, std::span<double> scales)> scales;
};

/// The solution at the ascending `times`. The list is shorter than `times` if the solution passes
/// 10¹⁰⁰ or stalls. A value does not depend on which other times are asked for.
std::vector<std::vector<double>> solve_ode(const OdeProblem& problem,
                                           std::span<const double> times);

}  // namespace learnsweep
