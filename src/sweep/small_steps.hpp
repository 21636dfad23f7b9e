#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "learnsweep/models/point.hpp"

namespace learnsweep::sweep_file {

/// A sentence, with its remedy, for each part of a step that rounding distorts. It judges by the
/// keys that all models share, and so serves users' own as well.
std::vector<std::string> small_steps(const Point& point, double size, std::int64_t steps);

}  // namespace learnsweep::sweep_file
