#pragma once

#include "models/committee/activation.hpp"
#include "models/committee/overlaps.hpp"

namespace learnsweep::committee {

/// ½ E(student − noiseless teacher)² for Gaussian inputs. Its terms cancel as the student learns,
/// so a small result is computed again in quadruple precision.
double generalisation_error(Activation activation, const Overlaps& overlaps);

/// The same, with Q − R Rᵀ given in place of its factor.
double generalisation_error(Activation activation, const Matrix& along, const Matrix& gram_across);

}  // namespace learnsweep::committee
