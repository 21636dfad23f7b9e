#pragma once

#include <string>
#include <vector>

#include "learnsweep/sweep/sweep.hpp"

namespace learnsweep::sweep_file {

/// Warnings about a valid sweep as a whole, such as of trajectories to distrust.
std::vector<std::string> review(const Catalog& catalog, const Sweep& sweep);

}  // namespace learnsweep::sweep_file
