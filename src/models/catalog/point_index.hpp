#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/models/catalog.hpp"
#include "models/catalog/matrices.hpp"

namespace learnsweep {

/// Finds points whose values differ only by rounding: *twins*. The first spelling that it sees of a
/// key's value stands for all later ones, as does the first name of a data file.
class PointIndex {
 public:
  /// Call it for all points before anything else, since rounding near zero depends on their range.
  void survey(const Point& point);

  /// The number of the point's first twin. If it has none, it gets `number`.
  std::size_t enter(const Point& point, std::size_t number);
  [[nodiscard]] std::optional<std::size_t> find(const Point& point);

  /// The point in the first spellings, unless that would change what kind of model it is.
  [[nodiscard]] Point respelt(const Catalog& catalog, std::span<const std::string> record,
                              Point point);

 private:
  /// The distinct values of one key, as places in `values_`.
  struct Known {
    double lowest = 0;
    std::map<double, std::size_t> numbers;
    std::map<std::string, std::size_t> texts;
    std::vector<std::pair<Matrices, std::size_t>> matrices;
  };

  /// The point's entries, with the first name that its data had.
  Point::Map entries_of(const Point& point);
  std::size_t place_of(const std::string& key, const Value& value);
  std::vector<std::uint32_t> places_of(const Point& point);

  std::map<std::string, Known> keys_;
  std::map<Value, Value> names_by_checksum_;
  std::vector<Value> values_;
  std::map<std::vector<std::uint32_t>, std::size_t> points_;
  bool met_other_spelling_ = false;
};

}  // namespace learnsweep
