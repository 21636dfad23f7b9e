#pragma once

#include <string_view>

#include "learnsweep/models/catalog.hpp"
#include "sweep/document.hpp"

namespace learnsweep::sweep_file {

/// Gives each grid a node of its own, so that it can be changed without changing its aliases.
void unshare_grids(Node& root);

/// Applies one argument of `--set` to a document whose grids are unshared.
void apply_override(const Catalog& catalog, std::string_view assignment, Node& root,
                    Faults& faults);

}  // namespace learnsweep::sweep_file
