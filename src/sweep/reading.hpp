#pragma once

#include <functional>

#include "learnsweep/sweep/sweep.hpp"
#include "sweep/points.hpp"

namespace learnsweep::sweep_file {

/// What a valid sweep was made from, for as long as a call lasts.
using Inspector = std::function<void(const Node& root, std::span<const Grid> grids,
                                     std::span<const Mention> first_mentions)>;

/// `parse_sweep`, with a look at its workings. With an inspector, no step is too small.
Sweep parse_inspecting(const Catalog& catalog, std::string_view text, std::string_view file_name,
                       std::span<const std::string> overrides, const Inspector& inspect);

}  // namespace learnsweep::sweep_file
