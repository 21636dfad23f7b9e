#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/store/layout.hpp"
#include "learnsweep/store/records.hpp"
#include "learnsweep/sweep/sweep.hpp"
#include "store/header.hpp"

// Questions about a results file that need no lease, and change nothing.

namespace learnsweep {

/// Throws the InputError that extending the file by `sweep` would, and returns its warnings.
std::vector<std::string> check_extension(const std::filesystem::path& path, const Catalog& catalog,
                                         const Sweep& sweep);

/// Whether any replica of the point has a result beyond the first `times` recording times.
bool has_results_after(const Header& header, std::size_t point, std::size_t times);

/// Whether a replica from `first` on is unfinished but has values: it was done before its point
/// was given more time. `statuses` are the point's.
bool awaits_more_time(const Layout& layout, std::size_t point, std::span<const Status> statuses,
                      std::uint64_t first);

}  // namespace learnsweep
