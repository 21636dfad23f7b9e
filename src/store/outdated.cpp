#include "store/outdated.hpp"

#include <algorithm>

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
  constexpr std::size_t kMostNumbers = 100;
  std::string numbers;
  for (std::size_t i = 0; i < std::min(points.size(), kMostNumbers); ++i)
    numbers += fmt::format("{}{}", i > 0 ? "," : "", points[i].point);
  return fmt::format(
      "an earlier release got wrong numbers for {}. `learnsweep rerun {} --points {}` computes {} "
      "again",
      describe_outdated(points, layout), layout.path.string(), numbers,
      points.size() > kMostNumbers ? "the first of them" : "them");
}

}  // namespace learnsweep
