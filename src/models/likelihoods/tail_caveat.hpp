#pragma once

#include <string>

#include "learnsweep/models/field_setting.hpp"

namespace learnsweep {

/// For `Process::theory_caveat`: a sentence if the cut-off of real labels spoils the theory.
std::string tail_caveat(const FieldSetting& setting);

}  // namespace learnsweep
