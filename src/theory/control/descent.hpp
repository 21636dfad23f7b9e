#pragma once

#include <vector>

#include "theory/control/adjoint.hpp"

namespace learnsweep::control {

/// Knots stay this far apart, as a part of their time, so that they differ when they are printed.
inline constexpr double kLeastKnotGap = 2e-4;

/// A curve, and how well it does.
struct Trial {
  RateCurve curve;
  double score;
};

/// Moves the knots, in rate and in time, to the best place that is near them. The rates stay
/// within `rates`. The result is never worse than `curve`, which has at least two knots.
/// It ends once a step changes the score by less than `tolerance`.
Trial descend(Problem& problem, const RateCurve& curve, const Bounds& rates, double tolerance);

/// A time for a further knot, and by how much it alone would lower the score.
struct KnotSite {
  double time;
  double gain;
};

/// The best in each interval that has room for one, with the largest gain first.
std::vector<KnotSite> knot_sites(Problem& problem, const RateCurve& curve);

}  // namespace learnsweep::control
