#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "learnsweep/models/catalog.hpp"
#include "learnsweep/store/records.hpp"

namespace learnsweep {

struct Verification {
  std::vector<Damage> damages;
  std::uint64_t sound = 0;  ///< finished trajectories that passed
  /// Finished trajectories from format version 1, for which nothing vouches.
  std::uint64_t unchecked = 0;
  /// Whether any result, be it only a theory, has no checksum of its own.
  bool has_older_results = false;
  bool has_unknown_statuses = false;
};

/// Tests all finished results against their checksums. It needs no lease, and works during a run.
/// The catalogue serves only for older results, some of which their final states vouch for.
Verification verify(const std::filesystem::path& path, const Catalog& catalog);

/// The same for just the results that have checksums of their own.
std::vector<Damage> find_damage(const std::filesystem::path& path);

}  // namespace learnsweep
