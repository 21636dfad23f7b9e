#include "store/packing.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>

#include <fmt/format.h>

#include "store/needs.hpp"

namespace learnsweep {
namespace {

using Packing = Layout::Packing;
using hdf5::Mapping;

/// So little padding is not worth a virtual dataset: a share of the values, and so many bytes.
constexpr double kSpareShare = 0.1;
constexpr double kSpareBytesPerPoint = 128;
constexpr double kSpareBytes = 4096;
/// Plain datasets suit more tools, so a file keeps them unless it would save more than this.
constexpr double kLeastSaving = 128 * 1024;

/// HDF5 spends time on every mapping at each read, and at each opening time that grows with the
/// square of a mapping's irregular runs.
constexpr std::size_t kMostRunsInAMapping = 64;
constexpr std::size_t kFewestRepeats = 32;

/// As a double, which no sweep overflows.
double elements_in(const Shape& shape) {
  double elements = 1;
  for (const std::size_t length : shape) elements *= static_cast<double>(length);
  return elements;
}

/// The same for shapes whose lengths differ by less than a sixteenth. They share one.
Shape roughly(Shape shape) {
  for (std::size_t& length : shape) {
    const int dropped =
        std::max(0, std::numeric_limits<std::size_t>::digits - std::countl_zero(length) - 5);
    length = length >> dropped << dropped;
  }
  return shape;
}

/// How many of the runs from `first` on are equally long and equally far apart.
std::size_t repeats_from(const std::vector<Mapping::Rows>& runs, std::size_t first) {
  std::size_t end = first + 1;
  while (end < runs.size() && runs[end].length == runs[first].length &&
         runs[end].first - runs[end - 1].first == runs[first + 1].first - runs[first].first) {
    ++end;
  }
  return end - first;
}

/// The points that need the same room in every dataset.
struct PointKinds {
  struct Kind {
    const Needs* needs;
    std::size_t replicas;
    std::size_t times;
    double points = 0;
  };

  explicit PointKinds(const Header& plan) {
    std::map<std::tuple<const Needs*, std::size_t, std::size_t>, std::size_t> known;
    for (std::size_t point = 0; point < plan.needs.size(); ++point) {
      const Request& request = plan.layout.requests[point];
      const Kind kind{plan.needs[point].get(), request.replicas,
                      times_of(plan.layout.protocol, request)};
      const auto [at, is_new] =
          known.try_emplace({kind.needs, kind.replicas, kind.times}, kinds.size());
      if (is_new) kinds.push_back(kind);
      ++kinds[at->second].points;
      by_point.push_back(at->second);
    }
  }

  /// `shape_of` gives all zeros for points that have no values.
  [[nodiscard]] Packing packing(const Shape& padded, double element_bytes,
                                const std::function<Shape(const Kind&)>& shape_of) const {
    Packing packed{.is_virtual = true};
    std::map<Shape, std::size_t> known;
    std::vector<std::size_t> shape_by_kind;
    double needed = 0;
    for (const Kind& kind : kinds) {
      const Shape shape = shape_of(kind);
      needed += kind.points * elements_in(shape);
      const auto [at, is_new] = known.try_emplace(roughly(shape), packed.shapes.size());
      if (is_new) packed.shapes.push_back(shape);
      Shape& shared = packed.shapes[at->second];
      std::ranges::transform(shared, shape, shared.begin(), std::ranges::max);
      shape_by_kind.push_back(at->second);
    }
    Packing plain = plain_packing(by_point.size(), padded);
    const double spare = kSpareBytes + kSpareBytesPerPoint * static_cast<double>(by_point.size());
    if (plain.elements <= (1 + kSpareShare) * needed + spare / element_bytes) return plain;

    std::vector<std::uint64_t> starts(packed.shapes.size() + 1);
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      const Shape& shape = packed.shapes[shape_by_kind[i]];
      starts[shape_by_kind[i] + 1] += static_cast<std::uint64_t>(kinds[i].points) * product(shape);
      packed.elements += kinds[i].points * elements_in(shape);
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::size_t point = 0; point < by_point.size(); ++point) {
      const std::size_t shape = shape_by_kind[by_point[point]];
      if (packed.runs.empty() || packed.runs.back().shape != shape)
        packed.runs.push_back({point, shape, starts[shape]});
      starts[shape] += product(packed.shapes[shape]);
    }
    return packed;
  }

  std::vector<Kind> kinds;
  std::vector<std::size_t> by_point;
};

void keep_plain_if_small(Header& plan) {
  Layout& layout = plan.layout;
  const auto for_each_packing = [&](const auto& visit) {
    const std::size_t points = layout.requests.size();
    visit(plan.statuses, plain_packing(points, {layout.replicas}), 1);
    visit(layout.checksums, plain_packing(points, {layout.replicas}), sizeof(std::uint64_t));
    for (Layout::Array& array : layout.arrays)
      visit(array.packing, plain_packing(points, padded_shape(layout, array)), sizeof(double));
  };
  double saving = 0;
  for_each_packing([&](const Packing& packing, const Packing& plain, double element_bytes) {
    saving += (plain.elements - packing.elements) * element_bytes;
  });
  if (saving <= kLeastSaving)
    for_each_packing([](Packing& packing, const Packing& plain, double) { packing = plain; });
}

}  // namespace

std::string packed_name(const std::string& name) {
  return fmt::format("/{}/{}", kPackedGroup, name);
}

Packing plain_packing(std::size_t points, const Shape& padded) {
  return {.runs = {Packing::Run{}},
          .shapes = {padded},
          .elements = static_cast<double>(points) * elements_in(padded)};
}

void pack(const Catalog& catalog, Header& plan, const Header* old) {
  if (old != nullptr) add_old_needs(catalog, plan, *old);
  Layout& layout = plan.layout;
  const PointKinds kinds(plan);
  const auto replicas = [](const PointKinds::Kind& kind) { return Shape{kind.replicas}; };
  plan.statuses = kinds.packing({layout.replicas}, 1, replicas);
  layout.checksums = kinds.packing({layout.replicas}, sizeof(std::uint64_t), replicas);
  for (Layout::Array& array : layout.arrays) {
    const Shape padded = padded_shape(layout, array);
    array.packing = kinds.packing(padded, sizeof(double), [&](const PointKinds::Kind& kind) {
      const auto need = kind.needs->find(array.name);
      if (need == kind.needs->end()) return Shape(padded.size(), 0);
      // A point that the sweep does not name cannot lengthen an axis.
      const Shape shape =
          overlap(point_shape(array.scope, kind.replicas, kind.times, need->second), padded);
      return elements_in(shape) == 0 ? Shape(padded.size(), 0) : shape;
    });
  }
  keep_plain_if_small(plan);
}

std::vector<Mapping> mappings_of(const Packing& packing, std::size_t points) {
  std::vector<std::vector<Mapping::Rows>> by_shape(packing.shapes.size());
  for (std::size_t i = 0; i < packing.runs.size(); ++i) {
    const Packing::Run& run = packing.runs[i];
    const std::size_t end = i + 1 < packing.runs.size() ? packing.runs[i + 1].first_point : points;
    if (product(packing.shapes[run.shape]) > 0)
      by_shape[run.shape].push_back({.first = run.first_point, .length = end - run.first_point});
  }
  std::vector<Mapping> mappings;
  for (const std::vector<Mapping::Rows>& runs : by_shape) {
    bool has_room = false;
    for (std::size_t i = 0; i < runs.size();) {
      Mapping::Rows rows = runs[i];
      if (const std::size_t repeats = repeats_from(runs, i); repeats >= kFewestRepeats) {
        rows.stride = runs[i + 1].first - rows.first;
        rows.repeats = repeats;
      }
      if (!has_room || rows.repeats > 1) {
        const Room room = room_of_point(packing, rows.first);
        mappings.push_back({.shape = {room.shape.begin(), room.shape.end()}, .start = room.start});
      }
      mappings.back().rows.push_back(rows);
      has_room = rows.repeats == 1 && mappings.back().rows.size() < kMostRunsInAMapping;
      i += rows.repeats;
    }
  }
  return mappings;
}

Packing packing_from(const std::vector<Mapping>& mappings, std::size_t points, const Shape& padded,
                     std::size_t elements) {
  const auto require = [](bool holds) {
    if (!holds) throw hdf5::Error("a virtual dataset does not fit its values");
  };
  Packing packing{.shapes = {Shape(padded.size(), 0)},
                  .elements = static_cast<double>(elements),
                  .is_virtual = true};
  std::vector<std::pair<Packing::Run, std::size_t>> mapped;  // with the end of each
  for (const Mapping& mapping : mappings) {
    require(std::ranges::equal(mapping.shape, padded, std::less_equal<>()));
    if (mapping.shape != packing.shapes.back()) packing.shapes.push_back(mapping.shape);
    std::uint64_t start = mapping.start;
    for (const Mapping::Rows& rows : mapping.rows) {
      mapped.push_back({{rows.first, packing.shapes.size() - 1, start}, rows.first + rows.length});
      start += rows.length * product(mapping.shape);
    }
    require(start <= elements);
  }
  std::ranges::sort(mapped, {}, [](const auto& entry) { return entry.second; });
  std::size_t next = 0;
  for (const auto& [run, end] : mapped) {
    require(run.first_point >= next && end <= points);
    if (run.first_point > next) packing.runs.push_back({.first_point = next});
    packing.runs.push_back(run);
    next = end;
  }
  if (next < points) packing.runs.push_back({.first_point = next});
  return packing;
}

}  // namespace learnsweep
