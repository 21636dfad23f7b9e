#pragma once

#include <cstddef>

// docs/sweep-file.md states the main ones. Each is checked before the work that it bounds.

namespace learnsweep::sweep_file {

inline constexpr std::size_t kMaxFileBytes = std::size_t{1} << 20U;
inline constexpr std::size_t kMaxNesting = 32;
/// Keys, values, lists and mappings, with aliases expanded.
inline constexpr std::size_t kMaxNodes = 100'000;
/// Their text, with aliases expanded.
inline constexpr std::size_t kMaxExpandedBytes = 4 * kMaxFileBytes;
inline constexpr std::size_t kMaxPoints = 1'000'000;
/// The values of all ranges together.
inline constexpr std::size_t kMaxRangeValues = 2 * kMaxPoints;
/// Combinations of the keys that are not numbers.
inline constexpr std::size_t kMaxBranches = 50'000;
inline constexpr std::size_t kMaxOwnKeys = 100;
inline constexpr std::size_t kMaxMeasures = 100;
inline constexpr double kMaxReplicas = 1e9;
inline constexpr double kMaxSteps = 0x1p62;
/// Above this a double skips whole numbers.
inline constexpr double kMaxCount = 0x1p53 - 1;

}  // namespace learnsweep::sweep_file
