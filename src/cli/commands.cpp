#include "cli/commands.hpp"

namespace learnsweep::cli {

// Each is defined in the file of its name.
Command run_command();
Command rerun_command();
Command submit_command();
Command status_command();
Command summary_command();
Command check_command();
Command theory_command();
Command audit_command();
Command models_command();

std::vector<Command> all_commands() {
  return {run_command(),    rerun_command(), status_command(), check_command(), summary_command(),
          theory_command(), audit_command(), submit_command(), models_command()};
}

}  // namespace learnsweep::cli
