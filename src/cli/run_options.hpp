#pragma once

#include <array>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "learnsweep/runner/run.hpp"
#include "learnsweep/sweep/sweep.hpp"

// What `run`, `rerun` and `submit` have in common.

namespace learnsweep::cli {

/// How to compute: `run` and `rerun` both take these.
std::vector<Option> computing_options();
/// What `run` computes, and where it goes.
std::vector<Option> sweep_run_options();
/// What `rerun` computes.
std::vector<Option> selection_options();
std::vector<Option> joined(std::initializer_list<std::vector<Option>> lists);

/// These throw an InputError for a value that makes no sense.
std::optional<double> read_memory(const Arguments& arguments);
RunOptions read_run_options(const Arguments& arguments);

/// `--output`, or else the sweep's name with ".h5", in the current folder.
std::filesystem::path results_path(const std::filesystem::path& file, const Sweep& sweep,
                                   const Arguments& arguments);

/// The options that erase results.
inline constexpr std::array kErasingOptions{"--overwrite", "--where", "--points"};

/// A job that requeues itself runs its command again and again, but `--overwrite`, `--where` and
/// `--points` must erase only once. SLURM's count of restarts cannot tell whether they have, since
/// a job may be requeued before it has ever run. The file's own log can.
struct FreshStart {
  FreshStart(const std::filesystem::path& results, const Arguments& arguments);

  std::string
      name;  ///< for the log: stands for this job and these options; empty if there are none
  bool due = false;  ///< it is asked for, and no earlier allocation has made it
};

/// Completes `run` or `rerun` with the options and the help that they share. It computes the job
/// that `open` gives.
Command computing_command(Command command, Job (*open)(const Catalog&, const Arguments&));

}  // namespace learnsweep::cli
