#pragma once

#include <vector>

#include "learnsweep/models/process.hpp"

namespace learnsweep {

/// Gives a state that an earlier release saved the present layout. Others stay as they are.
void upgrade_state(const Process& process, Engine engine, std::vector<double>& state);

}  // namespace learnsweep
