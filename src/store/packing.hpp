#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "learnsweep/models/catalog.hpp"
#include "store/addressing.hpp"
#include "store/header.hpp"

// A dataset that would be much padding is virtual. Its values lie in a flat dataset of the group
// `kPackedGroup`, in which points of one shape follow one another.

namespace learnsweep {

inline constexpr const char* kPackedGroup = "learnsweep_packed";

/// The flat dataset behind a virtual one.
std::string packed_name(const std::string& name);

/// Sets all packings of a plan. `old` is the file that it extends, or null.
void pack(const Catalog& catalog, Header& plan, const Header* old);

/// Of a plain dataset, in which every point has the shape `padded`.
Layout::Packing plain_packing(std::size_t points, const Shape& padded);

/// What the virtual dataset of a packing consists of.
std::vector<hdf5::Mapping> mappings_of(const Layout::Packing& packing, std::size_t points);
/// The reverse, for a flat dataset of so many `elements`. Throws an hdf5::Error if they do not fit.
Layout::Packing packing_from(const std::vector<hdf5::Mapping>& mappings, std::size_t points,
                             const Shape& padded, std::size_t elements);

}  // namespace learnsweep
