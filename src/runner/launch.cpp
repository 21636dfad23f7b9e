#include "learnsweep/runner/launch.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <initializer_list>

#include "os/machine.hpp"

namespace learnsweep {
namespace {

/// The number at the start of the first of these variables that has one.
std::optional<int> first_number(const Environment& environment,
                                std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::string text = environment(name).value_or("");
    int number = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc()) {
      return number;
    }
  }
  return std::nullopt;
}

/// Whether a step's variables are only inherited, from a shell that `srun --pty` started. That
/// shell is task 0, and hands them and SLURM_PTY_PORT to its commands, to the jobs that it submits
/// and to the tasks of a later srun. Only the last are a launch, and srun feeds them through a
/// pipe.
bool step_is_inherited(const Environment& environment) {
  if (!environment("SLURM_PTY_PORT")) return false;
  if (first_number(environment, {"SLURM_PROCID"}).value_or(0) != 0) return false;
  const auto task = first_number(environment, {"SLURM_TASK_PID"});
  if (!task) return true;
  if (*task == getpid() && isatty(STDIN_FILENO) != 0) return false;  // `srun --pty learnsweep`
  std::error_code unseen;  // as from a container; the variables are then all there is to go by
  return !std::filesystem::is_fifo("/proc/" + std::to_string(*task) + "/fd/0", unseen) && !unseen;
}

Launch::Manager manager_of(const Environment& environment) {
  if (environment("OMPI_COMM_WORLD_RANK")) return Launch::Manager::open_mpi;
  if (environment("MPI_LOCALNRANKS")) return Launch::Manager::hydra;
  return environment("PMIX_RANK") ? Launch::Manager::pmix : Launch::Manager::pmi;
}

}  // namespace

int Launch::default_threads() const {
  if (!has_launcher()) return allowed_cores();
  return std::max(1, slurm_cpus_per_task);
}

Launch detect_launch(const Environment& environment) {
  Launch launch;
  launch.slurm_job = environment("SLURM_JOB_ID").value_or("");
  launch.slurm_tasks = first_number(environment, {"SLURM_NTASKS"}).value_or(0);
  launch.slurm_cpus_per_task = first_number(environment, {"SLURM_CPUS_PER_TASK"}).value_or(0);

  const int step_tasks = first_number(environment, {"SLURM_STEP_NUM_TASKS"}).value_or(1);
  const bool inherited = step_is_inherited(environment);
  const auto mpirun_rank = first_number(environment, {"OMPI_COMM_WORLD_RANK"});
  auto managed_rank = first_number(environment, {"PMIX_RANK", "PMI_RANK"});
  // Hydra's -pmi-port, which tells only how many ranks this node has.
  if (!managed_rank && environment("PMI_PORT"))
    managed_rank = first_number(environment, {"PMI_ID"});
  if (mpirun_rank || (managed_rank && !inherited)) {
    launch.kind = Launch::Kind::mpi;
    launch.rank = mpirun_rank ? *mpirun_rank : managed_rank.value_or(0);
    launch.manager = manager_of(environment);
    auto size = first_number(environment, {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"});
    if (!size && environment("PMIX_NAMESPACE").value_or("").starts_with("slurm."))
      size = first_number(environment, {"SLURM_STEP_NUM_TASKS"});
    launch.is_surely_alone = size == 1;
    launch.ranks = size.value_or(std::max(
        {step_tasks, launch.rank + 1, first_number(environment, {"MPI_LOCALNRANKS"}).value_or(1)}));
  } else if (step_tasks > 1 && !inherited) {
    launch.kind = Launch::Kind::copies;
    launch.rank = first_number(environment, {"SLURM_PROCID"}).value_or(0);
    launch.ranks = step_tasks;
  }
  return launch;
}

int allowed_cores() {
  return std::max(1, static_cast<int>(usable_cores()));
}

double node_memory(const Environment& environment) {
  double bytes = usable_memory();
  const auto limit_to = [&bytes](double limit) {
    if (limit > 0) bytes = std::min(bytes, limit);
  };
  constexpr double kMebibyte = 1024.0 * 1024.0;
  const auto slurm = [&](const char* name) {
    return static_cast<double>(first_number(environment, {name}).value_or(0));
  };
  limit_to(slurm("SLURM_MEM_PER_NODE") * kMebibyte);
  limit_to(slurm("SLURM_MEM_PER_CPU") * slurm("SLURM_CPUS_ON_NODE") * kMebibyte);
  return bytes;
}

double rank_memory(int ranks_on_node, const Environment& environment) {
  return std::min(node_memory(environment) / std::max(1, ranks_on_node), soft_limit(RLIMIT_AS));
}

}  // namespace learnsweep
