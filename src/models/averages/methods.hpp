#pragma once

#include <optional>

#include "models/averages/averaging.hpp"

// The ways to average over inputs that are not normal. `RealInputs::mean` tries them in turn.

namespace learnsweep {

/// Takes every input of ±1. Exact, unless the function has noise.
Average over_all_signs(const Averaging& averaging);
/// The normal mean with its first corrections, for independent components. Empty where the further
/// ones may matter.
std::optional<Average> by_kurtosis(const Averaging& averaging);
/// For the sphere, from the closed form at several variances. Empty if that does not settle.
std::optional<Average> by_radius(const Averaging& averaging);
/// For Student's t, whose components are normal once their scales are drawn.
Average over_scales(const Averaging& averaging);
/// These two draw test inputs, each beside the normal one that it was made from. The first serves a
/// law that is invariant under rotations, at a cost that does not depend on N.
Average over_reshaped_fields(const Averaging& averaging);
Average over_drawn_inputs(const Averaging& averaging);

}  // namespace learnsweep
