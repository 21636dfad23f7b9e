#pragma once

#include <cstdint>
#include <vector>

#include "learnsweep/models/catalog.hpp"

namespace learnsweep::sweep_file {

/// One for each part of a step that rounding would distort within so many steps. It judges by the
/// keys that all models share, and so serves users' own as well.
std::vector<Refusal> small_steps(const Point& point, std::int64_t steps);

}  // namespace learnsweep::sweep_file
