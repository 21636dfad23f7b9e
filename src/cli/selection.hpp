#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "cli/command.hpp"
#include "learnsweep/store/layout.hpp"

namespace learnsweep::cli {

/// The points that `--where` and `--points` both allow, ascending; nothing if neither was given.
/// Throws an InputError if there are none, or if this program cannot compute one of them.
std::optional<std::vector<std::size_t>> chosen_points(const Catalog& catalog, const Layout& layout,
                                                      const Arguments& arguments);

}  // namespace learnsweep::cli
