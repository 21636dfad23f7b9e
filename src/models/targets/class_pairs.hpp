#pragma once

#include "models/core/target.hpp"
#include "models/targets/setting.hpp"

namespace learnsweep {

/// The error rate of a student with a field for each class, on normal inputs, however rare its
/// mistakes are. The overlaps must have a triangle. NaN if two classes may tie.
double error_by_class_pairs(const Setting& setting, const RuleState& state);
/// The typical time of that, which grows as the cube of the number of classes.
double class_pair_seconds(std::size_t classes);

}  // namespace learnsweep
