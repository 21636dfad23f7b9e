#pragma once

#include <filesystem>
#include <string>

#include "cli/command.hpp"

namespace learnsweep::cli {

/// A job that requeues itself runs its command again and again, but `--overwrite`, `--where` and
/// `--points` must erase only once. SLURM's count of restarts cannot tell whether they have, since
/// a job may be requeued before it has ever run. The file's own log can.
struct FreshStart {
  FreshStart(const std::filesystem::path& results, const Arguments& arguments);

  std::string
      name;  ///< for the log: stands for this job and these options; empty if there are none
  bool due = false;  ///< it is asked for, and no earlier allocation has made it
};

}  // namespace learnsweep::cli
