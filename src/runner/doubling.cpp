#include "runner/doubling.hpp"

#include <map>

namespace learnsweep::runner {

std::vector<Standing> standings_in(const Job& job) {
  const Layout& layout = job.file.layout();
  if (!has_precision(layout.requests)) return {};
  job.file.check_hold();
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
