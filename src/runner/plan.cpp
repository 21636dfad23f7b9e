#include "runner/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "learnsweep/engines/revision.hpp"
#include "models/data/shelf.hpp"
#include "store/damage_report.hpp"
#include "store/stored_point.hpp"
#include "text/phrases.hpp"

namespace learnsweep::runner {
namespace {

std::vector<std::uint64_t> missing_replicas(ResultsFile& file, const Job::Part& part) {
  std::vector<std::uint64_t> missing;
  const std::span<const Status> statuses = file.statuses(part.point);
  for (std::uint64_t replica = 0; replica < part.replicas; ++replica) {
    if (statuses[replica] == Status::failed) file.mark(part.point, replica, Status::pending);
    if (statuses[replica] == Status::pending) missing.push_back(replica);
  }
  return missing;
}

std::vector<ReplicaRange> as_ranges(const std::vector<std::uint64_t>& replicas) {
  std::vector<ReplicaRange> ranges;
  for (const std::uint64_t replica : replicas) {
    if (ranges.empty() || ranges.back().end != replica) ranges.push_back({replica, replica});
    ++ranges.back().end;
  }
  return ranges;
}

/// Notes where the missing trajectories go on from. Returns the part of their steps that is left.
double note_head_starts(const ResultsFile& file, std::size_t point, const Setup& setup,
                        const std::vector<std::uint64_t>& missing, Plan& plan) {
  if (missing.empty() || file.origin() == ResultsFile::Origin::created) return 1;
  const bool checkpointed = !file.checkpoints_for(point, 0, missing.back() + 1).empty();
  const std::vector<std::int64_t> saved = file.saved_steps(point);
  double saved_steps = 0;
  for (const std::uint64_t replica : missing) {
    saved_steps += static_cast<double>(saved[replica]);
    if (saved[replica] > 0) ++plan.under_way;
    if (!checkpointed) continue;
    for (std::string& name : file.checkpoints_for(point, replica, 1)) {
      plan.checkpoints.emplace(std::pair(point, replica), std::move(name));
    }
  }
  const double steps = static_cast<double>(setup.last_step()) * static_cast<double>(missing.size());
  return std::max(0.0, 1 - saved_steps / (steps + 1));
}

std::string shortage(const Demand& demand, double memory) {
  const double data = demand.cost.data_bytes;
  return fmt::format("needs {} of memory{}, but a rank has {}. Raise --memory, or use fewer ranks",
                     format_bytes(demand.least_bytes()),
                     data > 0 ? ", " + format_bytes(data) + " of it for the data file" : "",
                     format_bytes(memory));
}

bool has_open_replicas(const ResultsFile& file, const Job::Part& part) {
  const Counts counts = count_statuses(file.statuses(part.point).first(part.replicas));
  return counts.pending + counts.failed > 0;
}

/// Before anything changes, so that a missing file loses nothing.
void locate_data(Job& job, const std::set<std::size_t>& erased) {
  const Layout& layout = job.file.layout();
  const std::array<std::filesystem::path, 2> folders{layout.protocol.data_folder,
                                                     layout.path.parent_path()};
  for (const Job::Part& part : job.parts) {
    const Point& point = layout.requests[part.point].point;
    const Value* checksum = point.find(shelf::kChecksumKey);
    const Value* name = point.find("file");
    if (checksum == nullptr || name == nullptr || layout.protocol.data_folder.empty()) continue;
    if (!erased.contains(part.point) && !has_open_replicas(job.file, part)) continue;
    try {
      shelf::locate(to_text(*checksum), to_text(*name), folders);
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("point {} cannot be computed: {}. Put the original file back, or beside {}",
                      part.point, error.what(), layout.path.string()));
    }
  }
}

/// Erases nothing unless all of it can be computed again.
void erase_points(const Catalog& catalog, Job& job, const std::set<std::size_t>& points,
                  double memory) {
  const Layout& layout = job.file.layout();
  for (const std::size_t point : points) {
    const Setup setup = stored_setup(catalog, layout, point);
    const Demand demand = demand_of(point, setup, 0, layout.keeps_state(point));
    if (demand.least_bytes() > memory) {
      throw InputError(fmt::format("point {} ({}) {}. Nothing was erased", point,
                                   layout.requests[point].point.describe(),
                                   shortage(demand, memory)));
    }
  }
  if (!points.empty()) job.file.reset(std::vector(points.begin(), points.end()));
}

/// Makes what is damaged part of the job.
void include_damaged(const Catalog& catalog, Job& job, std::span<const Damage> damages) {
  const Layout& layout = job.file.layout();
  std::map<std::size_t, std::size_t> places;
  for (std::size_t i = 0; i < job.parts.size() && !damages.empty(); ++i)
    places[job.parts[i].point] = i;
  for (const Damage& damage : damages) {
    try {
      stored_setup(catalog, layout, damage.point);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}\nPoint {} cannot be computed again: {}",
                                   describe_damage(damages, layout), damage.point, error.what()));
    }
    const auto [place, is_new] = places.try_emplace(damage.point, job.parts.size());
    if (is_new)
      job.parts.push_back({.point = damage.point,
                           .replicas = layout.requests[damage.point].replicas,
                           .spared = true});
    std::uint64_t& replicas = job.parts[place->second].replicas;
    if (!damage.replicas.empty()) replicas = std::max(replicas, damage.replicas.back() + 1);
  }
}

}  // namespace

bool has_begun(const ResultsFile& file, std::size_t point) {
  const Counts counts = count_statuses(file.statuses(point));
  return counts.done + counts.diverged > 0 ||
         std::ranges::any_of(file.saved_steps(point), [](std::int64_t step) { return step > 0; });
}

bool is_own_model(const Catalog& catalog, const Layout& layout, std::size_t point) {
  try {
    stored_setup(catalog, layout, point);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

Plan clear_the_way(const Catalog& catalog, Job& job, bool afresh, double memory,
                   std::span<const Damage> damages) {
  ResultsFile& file = job.file;
  Plan plan;
  std::set<std::size_t> erased;
  for (const Job::Part& part : job.parts) {
    if (afresh && !part.spared) erased.insert(part.point);
  }
  std::set<std::size_t> damaged;
  for (const Damage& damage : damages) damaged.insert(damage.point);
  std::set<std::size_t> lost = damaged;
  lost.insert(erased.begin(), erased.end());
  locate_data(job, lost);
  bool needs_revisions = false;
  for (Job::Part& part : job.parts) {
    const Layout& layout = file.layout();
    const bool adds = has_open_replicas(file, part) || damaged.contains(part.point);
    if ((!adds && !erased.contains(part.point)) || file.origin() == ResultsFile::Origin::created)
      continue;
    const Request& request = layout.requests[part.point];
    std::string fault =
        fault_of(catalog, layout.protocol, request.point, file.revision(part.point));
    if (fault.empty() || !is_own_model(catalog, layout, part.point)) continue;
    needs_revisions = true;
    const bool has_results = file.has_theory(part.point) || has_begun(file, part.point);
    if (!has_results || !erased.insert(part.point).second) continue;
    part.replicas = request.replicas;
    plan.renewed.push_back({part.point, std::move(fault)});
  }
  // Format version 1 could not tell the new results from the old. A rebuild converts it.
  if (needs_revisions && !file.layout().annotations.exist()) file.raise_replicas(catalog, {});
  erase_points(catalog, job, erased, memory);
  file.discard(damages);
  return plan;
}

void plan_part(const Catalog& catalog, Job& job, const Job::Part& part, double memory, Plan& plan) {
  ResultsFile& file = job.file;
  const std::vector<std::uint64_t> missing = missing_replicas(file, part);
  const bool theory = job.with_theory && !file.has_theory(part.point);
  if (missing.empty() && !theory) return;
  plan.trajectories += missing.size();
  const auto refuse = [&](const std::string& reason) {
    for (const std::uint64_t replica : missing) {
      plan.refused.push_back(
          {.point = part.point, .replica = replica, .status = Status::failed, .message = reason});
    }
  };

  const Layout& layout = file.layout();
  std::optional<Setup> setup;
  try {
    setup.emplace(stored_setup(catalog, layout, part.point));
  } catch (const std::exception& error) {
    refuse(error.what());
    return;
  }
  Demand demand = demand_of(part.point, *setup, 0, layout.keeps_state(part.point));
  demand.theory = theory;
  plan.theories += theory ? 1 : 0;
  demand.strikes = file.deaths(part.point);
  if (demand.least_bytes() > memory) {
    refuse(shortage(demand, memory));
  } else {
    plan.data_bytes = std::max(plan.data_bytes, demand.cost.data_bytes);
    demand.replicas = as_ranges(missing);
    const double left = note_head_starts(file, part.point, *setup, missing, plan);
    demand.cost.input_seconds *= left;
    demand.cost.own_seconds *= left;
  }
  plan.demands.push_back(std::move(demand));
}

std::vector<std::string> Plan::checkpoints_of(const Block& block) const {
  std::set<std::string> names;
  for (const Tile& tile : block.tiles) {
    for (const std::size_t point : tile.points) {
      const auto end = checkpoints.lower_bound({point, tile.replicas.end});
      for (auto at = checkpoints.lower_bound({point, tile.replicas.first}); at != end; ++at) {
        names.insert(at->second);
      }
    }
  }
  return {names.begin(), names.end()};
}

Plan plan_job(const Catalog& catalog, Job& job, double memory) {
  std::vector<Damage> damages;
  // A rebuild has copied each checksum with its values, so this checks the copy as well.
  if (job.file.origin() != ResultsFile::Origin::created)
    damages = verify(job.file.layout().path, catalog).damages;
  include_damaged(catalog, job, damages);
  Plan plan = clear_the_way(catalog, job, job.afresh, memory, damages);
  for (const Job::Part& part : job.parts) plan_part(catalog, job, part, memory, plan);
  return plan;
}

}  // namespace learnsweep::runner
