#pragma once

#include <string>
#include <string_view>

namespace learnsweep {

/// A process that holds a lease.
struct Holder {
  enum class Fate : char { alive, dead, unknown };

  std::string host;
  std::string pid;
  /// The kernel's boot and the namespace of process ids: where `pid` has its meaning.
  std::string pid_space;
  /// When it started, which tells it from a later process with its pid.
  std::string birth;
  std::string cluster;
  std::string job;
  std::string restarts;  ///< how often SLURM has requeued the job

  static Holder this_process();
  static Holder parse(std::string_view text);
  [[nodiscard]] std::string format() const;
  /// "process 12 on node3, SLURM job 7"
  [[nodiscard]] std::string describe() const;

  /// What this machine's table of processes says.
  [[nodiscard]] Fate fate_here() const;
  /// Whether SLURM says that its job is over. It may wait for the controller.
  [[nodiscard]] bool job_has_ended() const;
};

}  // namespace learnsweep
