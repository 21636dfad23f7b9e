#pragma once

#include <filesystem>

#include "learnsweep/runner/launch.hpp"
#include "runner/batch_script.hpp"

namespace learnsweep::cli {

/// The environment that sbatch gets: this one, without the variables of a surrounding job, and with
/// the site's settings.
Environment sbatch_environment(const runner::BatchJob& job);

/// Submits `script` and prints the job's number. If that fails, the error names `by_hand`.
void hand_to_sbatch(const runner::BatchJob& job, const std::filesystem::path& script,
                    const std::filesystem::path& by_hand);

}  // namespace learnsweep::cli
