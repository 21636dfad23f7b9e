#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "store/header.hpp"

// A point's description says what its results are: the seed, the times, its keys, and how much of
// it is requested. Results can be computed again from that, but it cannot be from them.

namespace learnsweep {

/// The dataset `point_checksum`.
std::vector<std::uint64_t> description_checksums(const Layout& layout);

/// The points whose description has changed since it was written. None in format version 1.
std::vector<std::size_t> misdescribed_points(const hdf5::File& file, const Header& header);

inline constexpr const char* kMisdescriptionRemedy =
    "Only a backup or h5py can restore that. The attribute `sweep` has the sweep's text";

}  // namespace learnsweep
