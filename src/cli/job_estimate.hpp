#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "cli/allocation.hpp"
#include "learnsweep/runner/run.hpp"
#include "learnsweep/store/results_reader.hpp"
#include "learnsweep/sweep/sweep.hpp"

// What `submit` says of a job before it waits in the queue. A job's work is given as a sweep that
// asks, of each point, for as many replicas as the job will compute.

namespace learnsweep::cli {

/// Leaves out what the file has finished. A point that is given more time counts in full.
Sweep work_of_run(Sweep sweep, const ResultsReader& results);

/// The `chosen` points in full, or else all that is failed or pending.
Sweep work_of_rerun(const Catalog& catalog, const ResultsReader& results,
                    const std::optional<std::vector<std::size_t>>& chosen);

/// Prints the cost beside the allocation, and warns where they do not fit. All goes to standard
/// error.
void print_job_estimate(const Catalog& catalog, const Sweep& work, bool keep_state,
                        const Allocation& allocation, const RunOptions& options);

}  // namespace learnsweep::cli
