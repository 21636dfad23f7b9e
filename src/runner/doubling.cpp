#include "runner/doubling.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "store/damage_report.hpp"

namespace learnsweep::runner {

std::vector<Standing> standings_in(const Job& job) {
  const Layout& layout = job.file.layout();
  if (!has_precision(layout.requests)) return {};
  job.file.check_hold();
  // A run that is stopping has no time for this, and decides nothing.
  const auto is_pending = [&](const Job::Part& part) {
    return count_statuses(job.file.statuses(part.point).first(part.replicas)).pending > 0;
  };
  if (std::ranges::none_of(job.parts, is_pending)) {
    const std::vector<Damage> damages = find_damage(layout.path);
    if (!damages.empty()) throw std::runtime_error(damage_error(damages, layout));
  }
  const ResultsReader results(layout.path);
  std::vector<Standing> standings;
  for (const Job::Part& part : job.parts) {
    const Request& request = layout.requests[part.point];
    if (request.precision > 0) standings.push_back(standing_of(results, part.point, request));
  }
  return standings;
}

bool is_doubling(const Standing& standing) {
  return standing.state == Standing::State::doubling;
}

Plan plan_doubling(const Catalog& catalog, Job& job, std::span<const Standing> standings,
                   double memory) {
  std::map<std::size_t, std::uint64_t> replicas;
  for (const Standing& standing : standings) {
    if (is_doubling(standing)) replicas[standing.point] = standing.next_replicas;
  }
  job.file.raise_replicas(catalog, replicas);
  for (Job::Part& part : job.parts) {
    if (replicas.contains(part.point)) part.replicas = replicas[part.point];
  }
  Plan plan = clear_the_way(catalog, job, false, memory);
  for (const Job::Part& part : job.parts) {
    if (replicas.contains(part.point)) plan_part(catalog, job, part, memory, plan);
  }
  return plan;
}

}  // namespace learnsweep::runner
