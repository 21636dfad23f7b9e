#include "cli/commands.hpp"

namespace learnsweep::cli {

std::vector<Command> all_commands() {
  return {run_command(),    rerun_command(), status_command(), check_command(), summary_command(),
          theory_command(), audit_command(), submit_command(), models_command()};
}

}  // namespace learnsweep::cli
