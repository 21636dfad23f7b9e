#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "learnsweep/store/layout.hpp"

// Where in a results file each number lies. A *cell* is the part of an array that belongs to one
// trajectory, or for theory to one point.

namespace learnsweep {

inline constexpr double kUnset = std::numeric_limits<double>::quiet_NaN();

using Shape = std::vector<std::size_t>;
using Lengths = std::span<const std::size_t>;

std::size_t product(Lengths lengths);
/// The corner that two shapes have in common.
Shape overlap(Lengths one, Lengths other);

/// What is stored of one point in one dataset.
struct Room {
  std::uint64_t start = 0;  ///< in elements
  Lengths shape;
};
Room room_of_point(const Layout::Packing& packing, std::size_t point);

/// How many of the recording times a request reaches.
std::size_t times_of(const Protocol& protocol, const Request& request);

/// A point's row of the dataset `step`.
std::vector<std::int64_t> step_row(const Layout& layout, std::size_t point);

/// Null if there is none.
const Layout::Array* find_array(const Layout& layout, std::string_view name);
/// `extents`, behind `times` if the scope has a time axis.
Shape cell_shape(QuantitySpec::Scope scope, std::size_t times, const Shape& extents);
/// The same behind `replicas`, if the scope has that axis.
Shape point_shape(QuantitySpec::Scope scope, std::size_t replicas, std::size_t times,
                  const Shape& extents);
/// A point's part of the dataset, as users see it.
Shape padded_shape(const Layout& layout, const Layout::Array& array);
/// A cell as it is stored, and the part of that behind the time. All zeros if there is no room.
Lengths stored_shape(const Layout::Array& array, std::size_t point);
Lengths stored_extents(const Layout::Array& array, std::size_t point);
/// How many times a cell has room for, if its scope has a time axis.
std::size_t stored_times(const Layout::Array& array, std::size_t point);
std::uint64_t cell_bytes(const Layout::Array& array, std::size_t point);
/// `replica` does not matter for theory.
std::uint64_t cell_offset(const Layout::Array& array, std::size_t point, std::uint64_t replica);
std::uint64_t checksum_offset(const Layout& layout, std::size_t point, std::uint64_t replica);

/// Takes a run's first index in the dense array, its first index in the padded one, and its length.
using RunVisitor = std::function<void(std::size_t, std::size_t, std::size_t)>;
/// Visits, in order, the contiguous runs that an array of `shape` has in the corner of a larger.
void for_each_run(Lengths shape, Lengths padded, const RunVisitor& visit);
/// The same for a corner of two arrays, with its indices in each.
void for_each_run(Lengths corner, Lengths source, Lengths target, const RunVisitor& visit);

/// What precedes a stored final state. All zeros mean that there is none.
struct StateHeader {
  std::int64_t step = 0;
  std::uint64_t recorded = 0;
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;  ///< of these three, the state and the history up to it
};

std::uint64_t slot_bytes(const Layout::StateSlots& slots);
std::uint64_t slot_offset(const Layout::StateSlots& slots, std::uint64_t replica);

}  // namespace learnsweep
