#pragma once

#include <filesystem>
#include <string>

#include "runner/batch_script.hpp"

// The files that `submit` leaves. None ever replaces a file that is there.

namespace learnsweep::cli {

/// Writes NAME.sbatch, or NAME-2.sbatch and so on, in the job's folder.
std::filesystem::path write_job_script(const runner::BatchJob& job);

/// Writes `text`, which was read from `sweep`, to a hidden copy. Returns the script of the same job
/// with that copy in the place of `sweep`. The copy lies beside the sweep, where relative paths
/// mean the same, or in the job's folder if it cannot.
std::filesystem::path write_frozen_job(runner::BatchJob job, const std::filesystem::path& sweep,
                                       const std::string& text);

/// The start of a file, which is longer than any sweep file may be. Empty if it cannot be read.
std::string sweep_sized_text(const std::filesystem::path& path);

}  // namespace learnsweep::cli
