#include "store/descriptions.hpp"

#include <fmt/format.h>

#include "store/bytes.hpp"
#include "store/identity.hpp"

namespace learnsweep {
namespace {

std::vector<std::uint64_t> whole_column(const hdf5::File& file, const std::string& name) {
  const hdf5::Dataset dataset = file.open(name);
  std::vector<std::uint64_t> values(dataset.shape().at(0));
  dataset.read(hdf5::Type::uint64, {0}, {values.size()}, values.data());
  return values;
}

}  // namespace

std::vector<std::uint64_t> description_checksums(const Layout& layout) {
  const std::uint64_t times = hash_of(bytes_of(layout.protocol.alpha));
  std::vector<std::uint64_t> sums(layout.requests.size());
  for (std::size_t point = 0; point < sums.size(); ++point) {
    const Request& request = layout.requests[point];
    std::string description =
        fmt::format("{} {} {} {} {}", identity_of(layout, point), times, request.replicas,
                    request.alpha_max, layout.states[point].capacity);
    if (request.precision > 0)
      description += fmt::format(" {} {}", request.precision, request.max_replicas);
    sums[point] = hash_of(description);
  }
  return sums;
}

std::vector<std::size_t> misdescribed_points(const hdf5::File& file, const Header& header) {
  if (!header.own_datasets.contains(header.free_name("point_checksum"))) return {};
  const std::vector<std::uint64_t> stored = whole_column(file, header.free_name("point_checksum"));
  const std::vector<std::uint64_t> present = description_checksums(header.layout);
  const std::vector<std::uint64_t> numbers = whole_column(file, "point");
  const std::vector<std::uint64_t> replicas = whole_column(file, "replica");
  std::uint64_t well_numbered = 0;
  while (well_numbered < replicas.size() && replicas[well_numbered] == well_numbered)
    ++well_numbered;

  std::vector<std::size_t> points;
  for (std::size_t point = 0; point < present.size(); ++point) {
    if (stored[point] != present[point] || numbers[point] != point ||
        header.layout.requests[point].replicas > well_numbered) {
      points.push_back(point);
    }
  }
  return points;
}

}  // namespace learnsweep
