#include "store/dataset_reader.hpp"

#include <algorithm>

#include "store/bytes.hpp"

namespace learnsweep {

DatasetReader::DatasetReader(const std::filesystem::path& path)
    : file(open_results(path)),
      header(read_header(file, path)),
      raw(PosixFile::duplicate(file.descriptor(), path)) {}

std::vector<Status> DatasetReader::statuses(std::size_t point) {
  return row<Status>("status", hdf5::Type::int8, point, header.layout.requests.at(point).replicas,
                     status_offset(header, point));
}

std::vector<double> DatasetReader::cells(const Layout::Array& array, std::size_t point,
                                         Range replicas, Range times) {
  const Lengths extents = stored_extents(array, point);
  const Shape box =
      point_shape(array.scope, replicas.count, times.count, {extents.begin(), extents.end()});
  if (product(box) == 0) return {};
  if (!header.contiguous) {
    Shape start = point_shape(array.scope, replicas.first, times.first, {});
    Shape count = box;
    start.insert(start.begin(), point);
    count.insert(count.begin(), 1);
    return read<double>(array.name, hdf5::Type::float64, start, count);
  }
  std::vector<double> values(product(box));
  const std::size_t cell = cell_bytes(array, point);
  const std::size_t wanted = array.scope == QuantitySpec::Scope::trajectory
                                 ? cell
                                 : kWord * times.count * product(extents);
  const std::span<char> bytes = room_of(values);
  const std::size_t piece = wanted == cell ? bytes.size() : wanted;
  std::uint64_t offset = cell_offset(array, point, replicas.first);
  if (wanted < cell) offset += kWord * times.first * product(extents);
  for (std::size_t done = 0; done < bytes.size(); done += piece, offset += cell)
    raw.read(offset, bytes.subspan(done, piece));
  return values;
}

}  // namespace learnsweep
