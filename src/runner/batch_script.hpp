#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace learnsweep::runner {

/// A word that a POSIX shell reads back unchanged.
std::string shell_word(std::string_view text);

struct BatchJob {
  std::string name;
  std::filesystem::path folder;
  std::filesystem::path site_file;  ///< empty if there is none
  std::vector<std::string> modules;
  /// If empty, the site's LEARNSWEEP_LAUNCHER or else mpirun.
  std::vector<std::string> launcher;
  std::vector<std::string> command;  ///< the program and its arguments
  /// These go on sbatch's command line, where they win over the site's. The script only notes them.
  std::vector<std::string> sbatch_options;
  std::string note;  ///< a line for the job's log, if any
};

/// The script that `submit` hands to sbatch. It does what those in jobs/slurm do.
std::string batch_script(const BatchJob& job);

}  // namespace learnsweep::runner
