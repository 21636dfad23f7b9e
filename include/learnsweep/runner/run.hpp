#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "learnsweep/store/results_file.hpp"

namespace learnsweep {

inline constexpr int kExitComplete = 0;
inline constexpr int kExitError = 1;
inline constexpr int kExitRefused = 2;
inline constexpr int kExitSomeFailed = 3;
inline constexpr int kExitStopped = 75;

/// Who writes histories into the results file.
enum class Writers : std::uint8_t { automatic, ranks, master };

struct RunOptions {
  std::optional<int> threads;        ///< per rank
  std::optional<double> memory;      ///< bytes per rank
  std::optional<double> time_limit;  ///< seconds; SLURM's own limit applies as well
  double checkpoint_every = 600;
  Writers writers = Writers::automatic;
  bool quiet = false;
  /// Requeues the SLURM job if it stops for lack of time, and has made progress.
  bool requeue = false;
};

/// A results file, and the part of it to bring to completion.
struct Job {
  struct Part {
    std::size_t point = 0;
    std::uint64_t replicas = 0;  ///< the first so many
    bool spared = false;         ///< from being erased by `afresh`
  };

  ResultsFile file;
  std::vector<Part> parts;
  /// Erases the parts' points first, unless one of them would not fit into a rank's memory.
  bool afresh = false;
  /// Goes into the file's log: see `RunRecord::fresh_start`.
  std::string fresh_start;
  /// If false, theory that is missing stays so.
  bool with_theory = true;
};

/// Computes the job's pending and failed trajectories. Every rank calls this once; `open` runs on
/// rank 0 alone. It prints its own messages and errors, and returns the same exit code on all
/// ranks. From here on USR1, TERM, INT and HUP no longer end the process, but stop the run. If a
/// rank stops answering, MPI cannot be shut down, and this ends the process with the exit code.
int run_job(const Catalog& catalog, const RunOptions& options, const std::function<Job()>& open);

}  // namespace learnsweep
