#include "store/outdated.hpp"

#include <fmt/format.h>

#include "learnsweep/engines/revision.hpp"
#include "text/phrases.hpp"

namespace learnsweep {

std::vector<Remark> outdated_points(const Catalog& catalog, const ResultsReader& results) {
  const Layout& layout = results.layout();
  const std::vector<std::int64_t> revisions = results.revisions();
  std::vector<Remark> found;
  for (std::size_t point = 0; point < revisions.size(); ++point) {
    std::string fault = fault_of(catalog, layout.protocol, layout.requests[point].point,
                                 static_cast<int>(revisions[point]));
    if (fault.empty()) continue;
    const Counts counts = count_statuses(results.statuses(point));
    if (counts.done + counts.diverged > 0) found.push_back({point, std::move(fault)});
  }
  return found;
}

std::string describe_outdated(const std::vector<Remark>& points, const Layout& layout) {
  const auto& [point, fault] = points.front();
  return fmt::format("{}point {} ({}), where {}",
                     points.size() > 1 ? counted(points.size(), "point") + ", such as " : "", point,
                     layout.requests[point].point.describe(), fault);
}

std::string outdated_warning(const std::vector<Remark>& points, const Layout& layout) {
  return "an earlier release got wrong numbers for " + describe_outdated(points, layout) +
         ". `learnsweep status` names all such points, and `rerun --points` computes them again";
}

}  // namespace learnsweep
