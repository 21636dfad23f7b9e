#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/bounds/curvatures.hpp"
#include "models/inputs/component_groups.hpp"

namespace learnsweep {

/// The posterior of a student whose belief is true, for N → ∞. A component with the input variance
/// λ keeps the share 1/(1 + Λλ) of its prior variance, where Λ is the `precision` that the examples
/// have added.
struct CalibratedBelief {
  double q = 0;      ///< and r
  double v = 0;      ///< 1 − q, the variance of a field
  double c = 0;      ///< the trace
  double slope = 0;  ///< −dv/dΛ

  CalibratedBelief(std::span<const ComponentGroup> spectrum, double precision);
};

struct OpperCurve {
  /// Λ at each time, until the curve ends.
  std::vector<double> precisions;
  /// Why it does, as in "the averages are too rough".
  std::string why_ended;
};

/// In ln Λ. The error goes as its ninth power.
inline constexpr double kOpperCurveStep = 0.1;

/// The learning curve of `bayes`, at the ascending `alphas`. No value depends on the other times.
OpperCurve opper_curve(const LabelLaw& law, std::span<const ComponentGroup> spectrum,
                       std::span<const double> alphas, const Interruption& interruption,
                       double step = kOpperCurveStep);

}  // namespace learnsweep
