#pragma once

#include <vector>

#include "theory/control/problem.hpp"

namespace learnsweep::control {

/// How ln eg at the last time answers a change of the rate around one earlier time. To first
/// order, a change δη(α) adds Σ slope·δη(time) over all samples.
struct Sensitivity {
  double time;
  double slope;
  /// The size of the second derivative, without the part that acts through the later path.
  double curvature;
};

/// In ascending order of time. `path` is that of `curve`, and has a finite score.
std::vector<Sensitivity> sensitivities(Problem& problem, const RateCurve& curve, const Path& path);

}  // namespace learnsweep::control
