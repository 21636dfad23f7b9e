#pragma once

#include <filesystem>
#include <initializer_list>
#include <vector>

#include "cli/command.hpp"
#include "learnsweep/runner/run.hpp"

// What `run`, `rerun` and `submit` have in common.

namespace learnsweep::cli {

/// How to compute: `run` and `rerun` both take these.
std::vector<Option> computing_options();
/// What `run` computes, and where it goes.
std::vector<Option> sweep_run_options();
/// What `rerun` computes.
std::vector<Option> selection_options();
Option requeue_option();
std::vector<Option> joined(std::initializer_list<std::vector<Option>> lists);

/// Throws an InputError for a value that makes no sense.
RunOptions read_run_options(const Arguments& arguments);

/// `--output`, or else the sweep's name with ".h5", in the current folder.
std::filesystem::path results_path(const std::filesystem::path& sweep, const Arguments& arguments);

inline constexpr const char* kExitCodesHelp =
    "Exit codes: 0 complete, 1 I/O or internal error, 2 bad input (nothing written),\n"
    "3 some trajectories failed, 75 stopped early (run again to continue).";

}  // namespace learnsweep::cli
