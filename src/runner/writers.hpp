#pragma once

#include <cstdint>
#include <filesystem>

namespace learnsweep::runner {

/// The magic number of the file system that holds `path`; 0 if it cannot be told.
std::uint32_t file_system_of(const std::filesystem::path& path);

/// The choice of `--writers auto`. Nodes may write next to each other in one file only where the
/// file system keeps their caches coherent; NFS would write back whole stale pages.
bool ranks_may_write(std::uint32_t file_system, bool one_node);

}  // namespace learnsweep::runner
