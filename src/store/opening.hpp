#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "learnsweep/store/results_file.hpp"
#include "store/header.hpp"
#include "store/lease.hpp"

namespace learnsweep {

/// A results file that is leased, and has room for all that is wanted.
struct Opening {
  std::unique_ptr<Lease> lease;
  Header header;
  ResultsFile::Origin origin = ResultsFile::Origin::resumed;
  std::vector<std::string> warnings;
};

/// Throws an InputError, with the ways out, for a file that no sweep can extend.
Header read_to_extend(const std::filesystem::path& path);

Opening open_for_sweep(const std::filesystem::path& path, const Catalog& catalog,
                       const Sweep& sweep, const StoreOptions& options);
Opening open_as_it_is(const std::filesystem::path& path);

/// Rebuilds a file of an earlier format in the present one. Throws an InputError if the formulas
/// of its keys would be lost.
void upgrade(const std::filesystem::path& path, const Catalog& catalog);

/// Rebuilds a leased file so that some points have more replicas, and gives its new header.
Header rebuild_with_replicas(const Lease& lease, const std::filesystem::path& path,
                             const Catalog& catalog,
                             const std::map<std::size_t, std::uint64_t>& replicas);

}  // namespace learnsweep
