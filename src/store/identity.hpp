#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "learnsweep/store/layout.hpp"

// What ties stored numbers to their seed and point. Files keep these, so they must never change.

namespace learnsweep {

/// All that a point's trajectories depend on, but the times and the replica.
std::string identity_of(const Layout& layout, std::size_t point);
std::uint64_t hash_of(std::string_view identity);

/// The upper half of a stored state's checksum, whose lower half is a CRC-32. It is never 0, as it
/// is in states that were written in format version 1.
std::uint64_t state_seal(const Layout& layout, std::size_t point);

}  // namespace learnsweep
