#pragma once

#include <vector>

#include "learnsweep/models/examples.hpp"

namespace learnsweep {

/// A world of `size` + M uncorrelated components with variance 1. The features span the first
/// `size`, in which the M teachers have the parts `seen`. The others hold the rest of each teacher,
/// unless `is_complete` says that there is none.
World world_with_missed_parts(std::size_t size, std::vector<Vector> seen, bool is_complete);

}  // namespace learnsweep
