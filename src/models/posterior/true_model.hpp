#pragma once

#include <optional>

#include "models/bounds/curvatures.hpp"
#include "models/targets/setting.hpp"

namespace learnsweep {

/// The law of the labels, if the student's model is that law. A typed model or teacher is judged by
/// its values, which may lack a factor that depends on the label alone. `setting` outlives it.
std::optional<LabelLaw> true_model(const Setting& setting);

}  // namespace learnsweep
