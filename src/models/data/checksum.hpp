#pragma once

#include <cstdint>
#include <span>

namespace learnsweep {

/// zlib's CRC-32 of the numbers' bytes, continued from `before`, but several times faster.
std::uint64_t add_to_crc(std::uint64_t before, std::span<const double> values);

/// Equal rows have equal hashes, and −0 equals 0.
std::uint64_t hash_of_row(std::span<const double> row);

}  // namespace learnsweep
