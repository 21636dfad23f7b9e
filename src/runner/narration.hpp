#pragma once

#include "learnsweep/runner/launch.hpp"
#include "learnsweep/runner/run.hpp"
#include "runner/master.hpp"
#include "runner/reporter.hpp"
#include "store/precision.hpp"

// The two ends of a run on rank 0.

namespace learnsweep::runner {

/// Opens the file's log and settles its revisions, and tells what is about to be computed.
void commence(const Catalog& catalog, Job& job, const Plan& plan, const Launch& launch,
              const Resources& resources, Reporter& reporter);

/// The same for a later round, whose `plan` has the replicas that were added.
void commence_round(const Catalog& catalog, Job& job, const Plan& plan, Reporter& reporter);

/// What came of a run.
struct Outcome {
  bool began = false;  ///< it had something to compute, and has a line in the file's log
  Ending ending;       ///< of its last round
  std::vector<Standing> standings;
};

/// Completes the file's log, tells how it went, and gives the exit code.
int conclude(const Catalog& catalog, Job& job, const Outcome& outcome, double seconds,
             Reporter& reporter);

/// For a run that stopped early: asks SLURM for another allocation, unless that would be useless
/// or unwanted.
void requeue_if_worthwhile(const std::string& slurm_job, const Ending& ending, Reporter& reporter);

}  // namespace learnsweep::runner
