#include "learnsweep/runner/launch.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string_view>
#include <vector>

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

/// The folders of this process's cgroup and its ancestors, each of which may set a limit.
std::vector<std::string> cgroup_folders(std::string_view controller) {
  std::vector<std::string> folders;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // "ID:CONTROLLERS:PATH"
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool unified = controllers.empty();
    const std::string wanted = std::string(",").append(controller).append(",");
    if (!unified && ("," + controllers + ",").find(wanted) == std::string::npos) continue;
    const std::string root = "/sys/fs/cgroup/" + controllers;
    for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
      folders.push_back(root + path + "/");
      if (path.find('/') == std::string::npos) break;
    }
  }
  return folders;
}

/// Zeros stand for a missing file, and for "max".
std::pair<double, double> read_numbers(const std::string& path) {
  std::pair<double, double> numbers;
  std::ifstream(path) >> numbers.first >> numbers.second;
  return numbers;
}

int affinity_cores() {
  constexpr std::size_t kMasks = 16;  // of 1024 cores each
  std::vector<cpu_set_t> masks(kMasks);
  const std::size_t bytes = kMasks * sizeof(cpu_set_t);
  if (sched_getaffinity(0, bytes, masks.data()) == 0) return CPU_COUNT_S(bytes, masks.data());
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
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

}  // namespace

std::optional<std::string> process_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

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
  const auto managed_rank = first_number(environment, {"PMIX_RANK", "PMI_RANK"});
  if (mpirun_rank || (managed_rank && !inherited)) {
    launch.kind = Launch::Kind::mpi;
    launch.rank = mpirun_rank ? *mpirun_rank : managed_rank.value_or(0);
    launch.ranks =
        first_number(environment, {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}).value_or(step_tasks);
  } else if (step_tasks > 1 && !inherited) {
    launch.kind = Launch::Kind::copies;
    launch.rank = first_number(environment, {"SLURM_PROCID"}).value_or(0);
    launch.ranks = step_tasks;
  }
  return launch;
}

int allowed_cores() {
  double cores = affinity_cores();
  for (const std::string& folder : cgroup_folders("cpu")) {
    auto [quota, period] = read_numbers(folder + "cpu.max");
    if (quota <= 0) {
      quota = read_numbers(folder + "cpu.cfs_quota_us").first;
      period = read_numbers(folder + "cpu.cfs_period_us").first;
    }
    if (quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period));
  }
  return std::max(1, static_cast<int>(cores));
}

double node_memory(const Environment& environment) {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const auto limit_to = [&bytes](double limit) {
    if (limit > 0) bytes = std::min(bytes, limit);
  };
  for (const std::string& folder : cgroup_folders("memory")) {
    limit_to(read_numbers(folder + "memory.max").first);
    limit_to(read_numbers(folder + "memory.limit_in_bytes").first);
  }
  constexpr double kMebibyte = 1024.0 * 1024.0;
  const auto slurm = [&](const char* name) {
    return static_cast<double>(first_number(environment, {name}).value_or(0));
  };
  limit_to(slurm("SLURM_MEM_PER_NODE") * kMebibyte);
  limit_to(slurm("SLURM_MEM_PER_CPU") * slurm("SLURM_CPUS_ON_NODE") * kMebibyte);
  return bytes;
}

double rank_memory(int ranks_on_node, const Environment& environment) {
  double bytes = node_memory(environment) / std::max(1, ranks_on_node);
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return bytes;
}

}  // namespace learnsweep
