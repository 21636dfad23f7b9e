#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "theory/control/descent.hpp"

namespace learnsweep::control {

/// Each list has the best first, and the rest for the case that the checked theory doubts it.
struct Findings {
  std::vector<Trial> constants;  ///< empty if the flow reaches the last time at no rate
  std::vector<Trial> curves;
  bool constant_is_at_edge = false;  ///< of the range of rates that was searched
  bool is_cut_short = false;         ///< by the limit on work
};

/// Without a number of `knots`, it adds them for as long as they are worth it.
Findings search(Problem& problem, std::optional<std::size_t> knots);

}  // namespace learnsweep::control
