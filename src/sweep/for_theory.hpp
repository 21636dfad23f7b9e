#pragma once

#include "learnsweep/sweep/sweep.hpp"

namespace learnsweep {

/// `read_sweep` for a command that simulates nothing, and so has no step that could be too small.
Sweep read_sweep_for_theory(const Catalog& catalog, const std::filesystem::path& path,
                            std::span<const std::string> overrides);
Sweep parse_sweep_for_theory(const Catalog& catalog, std::string_view text,
                             std::string_view file_name,
                             std::span<const std::string> overrides = {});

}  // namespace learnsweep
