#pragma once

#include <span>
#include <vector>

#include "learnsweep/engines/setup.hpp"
#include "numerics/jacobian.hpp"

namespace learnsweep {

/// The flow's magnitudes, or the coordinates' own sizes where those are larger.
std::vector<double> sizes_of(const Flow& flow, std::span<const double> at);

/// One-sided differences, for a flow whose averages are exact. Here and below, `coarseness` is a
/// factor on their step.
std::vector<Stencil> narrow_stencils(const Flow& flow, std::span<const double> at,
                                     double coarseness);

/// Differences for a flow whose averages are approximate. They span this `share` of each
/// coordinate's scale, which never vanishes.
std::vector<Stencil> wide_stencils(const Flow& flow, std::span<const double> at, double share);

/// Sets "theory_var_X" for each observable X that has one, by linearising the flow's report.
void report_variances(const Flow& flow, double alpha, std::span<const double> at,
                      std::span<const double> covariance, const Setup& setup,
                      const Recorder& recorder, double coarseness);

}  // namespace learnsweep
