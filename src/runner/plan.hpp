#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "learnsweep/runner/run.hpp"
#include "learnsweep/runner/scheduler.hpp"
#include "store/outdated.hpp"

namespace learnsweep::runner {

/// What a job still needs, as its results file tells.
struct Plan {
  std::vector<Demand> demands;
  /// Trajectories that cannot even start, with their reasons.
  std::vector<Trajectory> refused;
  /// The checkpoint files, by point and replica.
  std::multimap<std::pair<std::size_t, std::uint64_t>, std::string> checkpoints;
  /// The points whose wrong results were erased, since the job adds to them.
  std::vector<Remark> renewed;
  std::uint64_t trajectories = 0;  ///< the refused among them
  std::uint64_t under_way = 0;     ///< those that go on from a saved state
  std::uint64_t theories = 0;
  double data_bytes = 0;  ///< of the largest data set

  [[nodiscard]] bool empty() const { return demands.empty() && refused.empty(); }
  [[nodiscard]] std::vector<std::string> checkpoints_of(const Block& block) const;
};

/// Makes the job's failed trajectories pending, or all if it starts afresh, and with them whatever
/// is damaged anywhere in the file. `memory` is a rank's.
Plan plan_job(const Catalog& catalog, Job& job, double memory);
/// The first half of that: finds the data files, and erases what must be computed again.
Plan clear_the_way(const Catalog& catalog, Job& job, bool afresh, double memory,
                   std::span<const Damage> damages = {});
/// Adds what one part needs.
void plan_part(const Catalog& catalog, Job& job, const Job::Part& part, double memory, Plan& plan);

/// Whether the point has a finished trajectory, or a saved state.
bool has_begun(const ResultsFile& file, std::size_t point);
/// False for a model of another program.
bool is_own_model(const Catalog& catalog, const Layout& layout, std::size_t point);

}  // namespace learnsweep::runner
