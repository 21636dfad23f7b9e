#include "store/needs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cmath>

#include "os/posix_file.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/single_overlaps.hpp"
#include "store/stored_point.hpp"

namespace learnsweep {
namespace {

/// Whether the point has a value outside the corner `extents`, or any value if that is null.
bool has_values_beyond(const PosixFile& file, const Layout::Array& array, std::size_t point,
                       const Shape* extents) {
  const Lengths stored = stored_extents(array, point);
  if (extents != nullptr && std::ranges::equal(stored, *extents, std::less_equal<>())) return false;
  const std::size_t length = product(stored);
  std::vector<bool> inside(length);
  if (extents != nullptr) {
    for_each_run(overlap(stored, *extents), stored,
                 [&](std::size_t, std::size_t to, std::size_t count) {
                   std::fill_n(inside.begin() + static_cast<std::ptrdiff_t>(to), count, true);
                 });
  }
  const Room room = room_of_point(array.packing, point);
  const std::size_t total = product(room.shape);
  const std::size_t batch = length * std::max<std::size_t>(1, (std::size_t{1} << 16) / length);
  std::vector<double> values;
  for (std::size_t first = 0; first < total; first += batch) {
    values.resize(std::min(batch, total - first));
    file.read(array.offset + kWord * (room.start + first), room_of(values));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isnan(values[i]) && !inside[i % length]) return true;
    }
  }
  return false;
}

}  // namespace

std::shared_ptr<const Needs> NeedsPool::of(const Setup& setup) {
  Needs needs;
  for (const Quantity& quantity : setup.observables) needs[quantity.name] = quantity.extents;
  for (const Quantity& quantity : setup.predictions) needs[quantity.name] = quantity.extents;
  for (const std::string& matrix : copied_matrices(setup)) needs[matrix] = {1, 1};
  return of(std::move(needs));
}

std::shared_ptr<const Needs> NeedsPool::of(Needs needs) {
  std::shared_ptr<const Needs>& kept = known_[needs];
  if (!kept) kept = std::make_shared<const Needs>(std::move(needs));
  return kept;
}

void add_old_needs(const Catalog& catalog, Header& plan, const Header& old) {
  const PosixFile file(old.layout.path, O_RDONLY);
  NeedsPool pool;
  for (std::size_t point = 0; point < old.layout.requests.size(); ++point) {
    std::shared_ptr<const Needs>& needs = plan.needs[point];
    bool keeps_its_room = false;
    try {
      if (!needs) needs = pool.of(stored_setup(catalog, plan.layout, point));
    } catch (const std::exception&) {
      needs = pool.of(Needs());  // a model of another program, or without its data
      keeps_its_room = true;
    }
    for (const Layout::Array& array : old.layout.arrays) {
      if (cell_bytes(array, point) == 0) continue;
      const auto need = needs->find(array.name);
      const Shape* extents = need == needs->end() ? nullptr : &need->second;
      if (!keeps_its_room && !has_values_beyond(file, array, point, extents)) continue;
      Needs more = *needs;
      const Lengths stored = stored_extents(array, point);
      Shape& grown = more[array.name];
      grown.resize(stored.size());
      std::ranges::transform(grown, stored, grown.begin(), std::ranges::max);
      needs = pool.of(std::move(more));
    }
  }
}

}  // namespace learnsweep
