#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/engines/simulate.hpp"

namespace learnsweep {

/// Numbers of trajectories.
struct Counts {
  std::uint64_t pending = 0;
  std::uint64_t done = 0;
  std::uint64_t diverged = 0;
  std::uint64_t failed = 0;

  [[nodiscard]] std::uint64_t total() const { return pending + done + diverged + failed; }
  Counts& operator+=(const Counts& other) {
    pending += other.pending;
    done += other.done;
    diverged += other.diverged;
    failed += other.failed;
    return *this;
  }
};

Counts count_statuses(std::span<const Status> statuses);

/// The results of one point that do not match their checksums.
struct Damage {
  std::size_t point = 0;
  std::vector<std::uint64_t> replicas;
  bool theory = false;
  bool steps = false;        ///< its row of the dataset `step`
  bool description = false;  ///< the seed, the times, or its keys or request: beyond repair
};

/// A line of the file's log of runs.
struct RunRecord {
  std::string version;
  std::string commit;
  std::string compiler;
  std::string instruction_set;
  int algorithm_revision = 0;  ///< the one that all models share; a point may have a later one
  int ranks = 1;
  int threads = 1;

  // The store fills in the rest.
  std::string host;
  std::string job;      ///< SLURM's number; empty outside a job
  std::string started;  ///< UTC, as in 2026-01-31T12:00:00Z
  std::string updated;
  std::string outcome;  ///< empty while it runs, and if it was killed
  std::optional<double> seconds_left;
  std::string id;  ///< random; empty in the runs of release 0.1.0
  std::uint64_t commits = 0;

  /// Set by the caller: names the request to start afresh that this run obeys or continues.
  std::string fresh_start;
  std::string silent;  ///< the ranks that have stopped answering, as in "rank 3 on node7"

  [[nodiscard]] bool same_numbers_as(const RunRecord& other) const;
};

/// Why a point's trajectories went wrong: the reason of the lowest replica of each kind.
struct Reasons {
  struct Reason {
    std::uint64_t replica = 0;
    std::string text;
  };

  std::optional<Reason> failure;
  std::optional<Reason> divergence;
  std::optional<Reason> gap;  ///< for a NaN in a trajectory that is done
};

}  // namespace learnsweep
