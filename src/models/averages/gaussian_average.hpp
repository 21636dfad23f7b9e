#pragma once

#include "learnsweep/models/likelihood.hpp"

namespace learnsweep {

/// `Likelihood::averaged` by quadrature of `log_density`, for a positive variance. It expects the
/// likelihood's sharpest structure at its `bends_for` the label, and at h = 0 for a classifier or
/// else at h = y. g1 and g2 are good to about 1e-9 of their natural scales.
Evidence gaussian_average(const Likelihood& likelihood, double label, double field,
                          double variance);

}  // namespace learnsweep
