#pragma once

#include <span>

#include "models/averages/field_setting.hpp"

namespace learnsweep {

/// With the first teacher. It keeps the digits of p however near to that the weights are.
Overlap overlap_of(std::span<const double> weights, const World& world);

}  // namespace learnsweep
