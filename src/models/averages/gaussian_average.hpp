#pragma once

#include <span>

#include "learnsweep/models/likelihood.hpp"

namespace learnsweep {

/// `Likelihood::averaged` by quadrature of `log_density`, for a positive variance. It expects the
/// likelihood's sharpest structure at h = 0 for a classifier and at h = y otherwise, and refines
/// wherever else it meets some. g1 and g2 are good to about 1e-9 of their natural scales.
Evidence gaussian_average(const Likelihood& likelihood, double label, double field,
                          double variance);

/// `Likelihood::averaged` to the same accuracy where P has jumps or corners at the fields `bends`.
Evidence average_across_bends(const Likelihood& likelihood, double label, double field,
                              double variance, std::span<const double> bends);

}  // namespace learnsweep
