#pragma once

#include "cli/command.hpp"

namespace learnsweep::cli {

// Each is defined in the file of its name.
Command run_command();
Command rerun_command();
Command submit_command();
Command status_command();
Command summary_command();
Command check_command();
Command theory_command();
Command stability_command();
Command optimise_command();
Command audit_command();
Command models_command();
Command example_command();

}  // namespace learnsweep::cli
