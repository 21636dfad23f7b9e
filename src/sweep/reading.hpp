#pragma once

#include <cstdint>
#include <functional>

#include "learnsweep/sweep/sweep.hpp"
#include "sweep/points.hpp"

namespace learnsweep::sweep_file {

/// What a valid sweep was made from, for as long as a call lasts.
using Inspector = std::function<void(const Node& root, std::span<const Grid> grids,
                                     std::span<const Mention> first_mentions)>;

/// Only a simulation has steps that can be too small.
enum class Goal : std::uint8_t { simulation, theory };

/// `parse_sweep`, with a look at its workings if there is an inspector.
Sweep parse_for(Goal goal, const Catalog& catalog, std::string_view text,
                std::string_view file_name, std::span<const std::string> overrides,
                const Inspector& inspect = {});

}  // namespace learnsweep::sweep_file
