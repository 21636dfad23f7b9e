#pragma once

#include <span>
#include <vector>

#include "learnsweep/engines/setup.hpp"
#include "learnsweep/numerics/ode.hpp"
#include "numerics/jacobian.hpp"

namespace learnsweep {

/// Variances cost several times as much as the flow, and are not followed past this size of its
/// coordinates.
bool is_too_large_for_variances(std::span<const double> at);

/// Appends S = N·Cov to the flow's coordinates. `flow` must outlive the problem. Here and below,
/// `coarseness` is a factor on the step of the differences.
void add_fluctuations(const Flow& flow, OdeProblem& problem, double coarseness);

/// Differences for a flow whose averages are approximate. They span this `share` of each
/// coordinate's scale, which never vanishes.
std::vector<Stencil> wide_stencils(const Flow& flow, std::span<const double> at, double share);

/// Sets "theory_var_X" for each observable X that has one, by linearising the flow's report.
void report_variances(const Flow& flow, double alpha, std::span<const double> at,
                      std::span<const double> covariance, const Setup& setup,
                      const Recorder& recorder, double coarseness);

}  // namespace learnsweep
