#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "learnsweep/store/results_reader.hpp"

namespace learnsweep {

/// What is wrong with a point's results.
struct Remark {
  std::size_t point;
  std::string reason;
};

/// The points with results that a later release has found wrong.
std::vector<Remark> outdated_points(const Catalog& catalog, const ResultsReader& results);

/// As in "2 points, such as point 3 (N=5 ...), where eg ...". There must be some.
std::string describe_outdated(const std::vector<Remark>& points, const Layout& layout);
/// The same as a sentence, with the remedy.
std::string outdated_warning(const std::vector<Remark>& points, const Layout& layout);

}  // namespace learnsweep
