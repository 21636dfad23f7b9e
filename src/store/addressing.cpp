#include "store/addressing.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "store/bytes.hpp"

namespace learnsweep {
namespace {

void visit_runs(Lengths corner, Lengths source, Lengths target, std::size_t from, std::size_t to,
                const RunVisitor& visit) {
  if (corner.empty() || (std::ranges::equal(corner.subspan(1), source.subspan(1)) &&
                         std::ranges::equal(corner.subspan(1), target.subspan(1)))) {
    if (product(corner) > 0) visit(from, to, product(corner));
    return;
  }
  for (std::size_t i = 0; i < corner.front(); ++i) {
    visit_runs(corner.subspan(1), source.subspan(1), target.subspan(1),
               from + i * product(source.subspan(1)), to + i * product(target.subspan(1)), visit);
  }
}

}  // namespace

std::size_t product(Lengths lengths) {
  return std::accumulate(lengths.begin(), lengths.end(), std::size_t{1}, std::multiplies<>());
}

Shape overlap(Lengths one, Lengths other) {
  Shape shape(one.size());
  std::ranges::transform(one, other, shape.begin(), std::ranges::min);
  return shape;
}

Room room_of_point(const Layout::Packing& packing, std::size_t point) {
  const Layout::Packing::Run& run = *std::prev(
      std::ranges::upper_bound(packing.runs, point, {}, &Layout::Packing::Run::first_point));
  const Shape& shape = packing.shapes[run.shape];
  return {run.start + (point - run.first_point) * product(shape), shape};
}

std::size_t times_of(const Protocol& protocol, const Request& request) {
  return static_cast<std::size_t>(std::ranges::upper_bound(protocol.alpha, request.alpha_max) -
                                  protocol.alpha.begin());
}

std::vector<std::int64_t> step_row(const Layout& layout, std::size_t point) {
  const double size = layout.requests[point].point.number("N");
  std::vector<std::int64_t> steps(layout.protocol.alpha.size());
  std::ranges::transform(layout.protocol.alpha, steps.begin(), [size](double alpha) {
    // Only past `alpha_max` can a step be out of range.
    return alpha * size < 0x1p63 ? step_at(alpha, static_cast<std::uint64_t>(size))
                                 : std::numeric_limits<std::int64_t>::max();
  });
  return steps;
}

const Layout::Array* find_array(const Layout& layout, std::string_view name) {
  const auto found = std::ranges::find(layout.arrays, name, &Layout::Array::name);
  return found == layout.arrays.end() ? nullptr : &*found;
}

Shape cell_shape(QuantitySpec::Scope scope, std::size_t times, const Shape& extents) {
  Shape shape = extents;
  if (scope != QuantitySpec::Scope::trajectory) shape.insert(shape.begin(), times);
  return shape;
}

Shape point_shape(QuantitySpec::Scope scope, std::size_t replicas, std::size_t times,
                  const Shape& extents) {
  Shape shape = cell_shape(scope, times, extents);
  if (scope != QuantitySpec::Scope::theory) shape.insert(shape.begin(), replicas);
  return shape;
}

Shape padded_shape(const Layout& layout, const Layout::Array& array) {
  return point_shape(array.scope, layout.replicas, layout.protocol.alpha.size(), array.extents);
}

Lengths stored_shape(const Layout::Array& array, std::size_t point) {
  return room_of_point(array.packing, point)
      .shape.subspan(array.scope == QuantitySpec::Scope::theory ? 0 : 1);
}

Lengths stored_extents(const Layout::Array& array, std::size_t point) {
  return stored_shape(array, point).last(array.extents.size());
}

std::size_t stored_times(const Layout::Array& array, std::size_t point) {
  return array.scope == QuantitySpec::Scope::trajectory ? 0 : stored_shape(array, point).front();
}

std::uint64_t cell_bytes(const Layout::Array& array, std::size_t point) {
  const Lengths shape = room_of_point(array.packing, point).shape;
  if (shape.front() == 0) return 0;
  return kWord * product(shape.subspan(array.scope == QuantitySpec::Scope::theory ? 0 : 1));
}

std::uint64_t cell_offset(const Layout::Array& array, std::size_t point, std::uint64_t replica) {
  const Room room = room_of_point(array.packing, point);
  const bool by_point = array.scope == QuantitySpec::Scope::theory;
  return array.offset +
         kWord * (room.start + (by_point ? 0 : replica * product(room.shape.subspan(1))));
}

std::uint64_t checksum_offset(const Layout& layout, std::size_t point, std::uint64_t replica) {
  return layout.annotations.checksum +
         kWord * (room_of_point(layout.checksums, point).start + replica);
}

void for_each_run(Lengths shape, Lengths padded, const RunVisitor& visit) {
  for_each_run(shape, shape, padded, visit);
}

void for_each_run(Lengths corner, Lengths source, Lengths target, const RunVisitor& visit) {
  if (!std::ranges::equal(corner, source, std::less_equal<>()) ||
      !std::ranges::equal(corner, target, std::less_equal<>())) {
    throw std::logic_error("a quantity does not fit its dataset in the results file");
  }
  visit_runs(corner, source, target, 0, 0, visit);
}

std::uint64_t slot_bytes(const Layout::StateSlots& slots) {
  return slots.capacity == 0 ? 0 : sizeof(StateHeader) + kWord * slots.capacity;
}

std::uint64_t slot_offset(const Layout::StateSlots& slots, std::uint64_t replica) {
  return slots.offset + replica * slot_bytes(slots);
}

}  // namespace learnsweep
