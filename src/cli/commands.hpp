#pragma once

#include <vector>

#include "cli/command.hpp"

namespace learnsweep::cli {

/// In the order of `--help`.
std::vector<Command> all_commands();

}  // namespace learnsweep::cli
