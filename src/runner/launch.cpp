#include "learnsweep/runner/launch.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <thread>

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

/// What a process manager tells a rank.
struct Membership {
  Launch::Manager manager;
  int rank;
  std::optional<int> size;
  int least_size = 1;
};

/// Another manager's variables may be left from the shell or job in which this launch was made, so
/// rank and size must come from the same one. mpirun's count first: its daemons run in a step.
std::optional<Membership> membership_of(const Environment& environment, bool inherited) {
  using enum Launch::Manager;
  const auto number = [&](const char* name) { return first_number(environment, {name}); };
  if (const auto rank = number("OMPI_COMM_WORLD_RANK"))
    return Membership{open_mpi, *rank, number("OMPI_COMM_WORLD_SIZE")};
  const auto on_node = number("MPI_LOCALNRANKS");
  // Hydra's -pmi-port tells only how many ranks this node has.
  if (const auto rank = number("PMI_ID"); rank && environment("PMI_PORT"))
    return Membership{on_node ? hydra : pmi, *rank, std::nullopt, on_node.value_or(1)};
  const auto pmi_rank = number("PMI_RANK");
  if (pmi_rank && on_node) return Membership{hydra, *pmi_rank, number("PMI_SIZE"), *on_node};
  if (inherited) return std::nullopt;

  const auto tasks = number("SLURM_STEP_NUM_TASKS");
  const std::string name_space = environment("PMIX_NAMESPACE").value_or("");
  const bool is_slurms = name_space.starts_with("slurm.");
  const auto step = environment("SLURM_STEP_ID");
  const bool is_stale = pmi_rank && is_slurms && step && !name_space.ends_with("." + *step);
  if (const auto rank = number("PMIX_RANK"); rank && !is_stale)
    return Membership{pmix, *rank, is_slurms ? tasks : std::nullopt, tasks.value_or(1)};
  if (pmi_rank) return Membership{pmi, *pmi_rank, number("PMI_SIZE"), tasks.value_or(1)};
  return std::nullopt;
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
  if (const auto member = membership_of(environment, inherited)) {
    launch.kind = Launch::Kind::mpi;
    launch.manager = member->manager;
    launch.rank = member->rank;
    launch.ranks = std::max({member->size.value_or(1), member->least_size, member->rank + 1});
    launch.is_surely_alone = member->size && launch.ranks == 1;
  } else if (step_tasks > 1 && !inherited) {
    launch.kind = Launch::Kind::copies;
    launch.rank = first_number(environment, {"SLURM_PROCID"}).value_or(0);
    launch.ranks = step_tasks;
  }
  return launch;
}

void end_other_ranks(int exit_code) {
  const auto channel = first_number(process_environment, {"PMI_FD"});
  if (!channel || detect_launch().manager != Launch::Manager::hydra) return;
  // Hydra drops what it has not yet read of this rank's output.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  dprintf(*channel, "cmd=abort exitcode=%d\n", exit_code);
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
