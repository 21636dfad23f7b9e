#include "learnsweep/engines/revision.hpp"

#include <algorithm>

namespace learnsweep {
namespace {

/// Stored formulas have one spelling.
bool has_means(const Protocol& protocol, const Point& point) {
  const auto has_mean = [](const std::string& text) {
    return text.find("mean(") != std::string::npos;
  };
  const Value* until = point.find("until");
  return (until != nullptr && has_mean(to_text(*until))) ||
         std::ranges::any_of(protocol.measure,
                             [&](const auto& entry) { return has_mean(entry.second); });
}

}  // namespace

int algorithm_revision(const Catalog& catalog, const Protocol& protocol, const Point& point) {
  return kAlgorithmRevision + catalog.revisions_of(point, has_means(protocol, point));
}

std::string fault_of(const Catalog& catalog, const Protocol& protocol, const Point& point,
                     int revision) {
  return catalog.fault_of(point, has_means(protocol, point), revision);
}

}  // namespace learnsweep
