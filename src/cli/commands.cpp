#include "cli/commands.hpp"

namespace learnsweep::cli {

// Each is defined in the file of its name.

std::vector<Command> all_commands() {
  return {};
}

}  // namespace learnsweep::cli
