#pragma once

#include <cstdint>
#include <string>

#include "learnsweep/os/environment.hpp"

// How this process was started. All of it is read without MPI, whose start-up is slow and can
// fail where there is no launcher.

namespace learnsweep {

struct Launch {
  enum class Kind : std::uint8_t {
    plain,   ///< one process, and no MPI
    mpi,     ///< by mpirun, or by srun with a process manager
    copies,  ///< by srun without one: many processes that cannot find each other
  };

  /// What tells the ranks of each other. srun offers the last two.
  enum class Manager : std::uint8_t { open_mpi, hydra, pmix, pmi };

  Kind kind = Kind::plain;
  Manager manager = Manager::pmi;  ///< of Kind::mpi
  int rank = 0;                    ///< of a copy too, so that only one of them speaks
  int ranks = 1;                   ///< at least; some launchers do not tell
  bool is_surely_alone = false;    ///< the launcher says that it started one rank

  std::string slurm_job;        ///< empty outside a SLURM job
  int slurm_tasks = 0;          ///< of the allocation; 0 if unknown
  int slurm_cpus_per_task = 0;  ///< 0 if the job did not ask

  [[nodiscard]] bool has_launcher() const { return kind != Kind::plain; }
  /// Under a launcher 1, or SLURM's CPUs per task. Without one, all allowed cores.
  [[nodiscard]] int default_threads() const;
};

Launch detect_launch(const Environment& environment = process_environment);

/// For a rank that fails before MPI has started. Other launchers end the job on seeing its exit
/// code, but Hydra must be told.
void end_other_ranks(int exit_code);

/// The cores that this process may use: its affinity mask, cut to its cgroup's CPU quota.
int allowed_cores();

/// The bytes that this node's processes may use together: the least of the physical memory, the
/// cgroup's limit and SLURM's grant.
double node_memory(const Environment& environment = process_environment);

/// The default of `--memory`: an equal share of `node_memory`, within the address-space limit.
double rank_memory(int ranks_on_node, const Environment& environment = process_environment);

}  // namespace learnsweep
