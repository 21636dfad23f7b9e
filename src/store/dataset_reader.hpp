#pragma once

#include <map>
#include <stdexcept>

#include <fmt/format.h>

#include "learnsweep/engines/simulate.hpp"
#include "os/posix_file.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/header.hpp"

namespace learnsweep {

/// Reads a results file at offsets, or through HDF5 if it is a compressed copy.
struct DatasetReader {
  struct Range {
    std::size_t first = 0;
    std::size_t count = 0;
  };

  explicit DatasetReader(const std::filesystem::path& path);

  /// One for each requested replica.
  std::vector<Status> statuses(std::size_t point);
  /// Some of a point's cells, with their stored extents. It must have room for both ranges, as far
  /// as the array has their axes.
  std::vector<double> cells(const Layout::Array& array, std::size_t point, Range replicas,
                            Range times);

  /// The first `count` elements of a point's row, which is stored at `offset`.
  template <class Number>
  std::vector<Number> row(const std::string& name, hdf5::Type type, std::size_t point,
                          std::size_t count, std::uint64_t offset) {
    if (!header.contiguous) return read<Number>(name, type, {point}, {1, count});
    std::vector<Number> values(count);
    raw.read(offset, room_of(values));
    return values;
  }

  /// A box of `count` elements. It begins at 0 along the axes that `start` leaves out.
  template <class Number, class Container = std::vector<Number>>
  Container read(const std::string& name, hdf5::Type type, hdf5::Extents start,
                 const hdf5::Extents& count) {
    start.resize(count.size());
    std::size_t size = 1;
    for (const std::size_t extent : count) size *= extent;
    Container values(size, Number{});
    try {
      if (!datasets.contains(name)) datasets.emplace(name, file.open(name));
      datasets.at(name).read(type, start, count, values.data());
    } catch (const hdf5::Error& error) {
      throw std::runtime_error(fmt::format("cannot read {} from {}: {}", name,
                                           header.layout.path.string(), error.what()));
    }
    return values;
  }

  hdf5::File file;
  Header header;
  PosixFile raw;
  std::map<std::string, hdf5::Dataset> datasets;
};

}  // namespace learnsweep
