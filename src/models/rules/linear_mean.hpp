#pragma once

#include <memory>

#include "learnsweep/models/field_learner.hpp"
#include "models/targets/setting.hpp"

namespace learnsweep {

/// The delta rule on the task `linear`. Where Gaussian inputs have a
/// spectrum, its theory is the exact mean over runs.
std::unique_ptr<Process> make_linear_descent(const Setting& setting,
                                             std::unique_ptr<const FieldLearner> learner);

}  // namespace learnsweep
