#pragma once

#include <span>

#include "learnsweep/numerics/lanes.hpp"
#include "learnsweep/numerics/vector_stream.hpp"

// Short vectors side by side: a row for each component, and a lane for each replica.

namespace learnsweep {

inline constexpr std::size_t kLargestInLanes = LaneVectorStream::kLargestSize;

/// The rows of such a vector. Those past its last component hold 0.
constexpr std::size_t lane_rows(std::size_t size) {
  return (size + 3) / 4 * 4;
}

/// In each lane, the very bits of `dot`.
void lane_dot(std::span<const Lanes> u, std::span<const Lanes> v, std::size_t lanes, Lanes& out);

/// sum += Σ_j weights[j]·rows[j], in that order.
void add_combination(std::span<const double> weights, const Lanes* rows, Lanes& sum);

}  // namespace learnsweep
