#pragma once

#include <compare>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

namespace learnsweep {

/// The value of a sweep key. Counts are whole doubles. A structured value, such as a committee's
/// start, is text: canonical JSON without spaces.
using Value = std::variant<double, std::string>;

/// The shortest text that reads back to the same value, in any locale.
std::string to_text(const Value& value);

/// Anything that can say which keys the user has set.
class KeySource {
 public:
  virtual ~KeySource() = default;
  /// Null if the key is not set.
  [[nodiscard]] virtual const Value* find(std::string_view key) const = 0;
};

/// A set of key values. Once `Catalog::build` has resolved it, it holds exactly the keys that its
/// model uses, with the defaults and the engine filled in.
class Point final : public KeySource {
 public:
  using Map = std::map<std::string, Value, std::less<>>;

  Point() = default;
  Point(std::initializer_list<Map::value_type> values) : values_(values) {}

  [[nodiscard]] const Value* find(std::string_view key) const override;
  /// These two throw std::out_of_range if the key is missing.
  [[nodiscard]] double number(std::string_view key) const;
  [[nodiscard]] const std::string& text(std::string_view key) const;
  /// A packed point grows to its full size here. `entries` returns a copy, and leaves it small.
  [[nodiscard]] const Map& values() const;
  [[nodiscard]] Map entries() const;

  void set(std::string_view key, Value value);
  /// A copy with one key changed.
  [[nodiscard]] Point with(std::string_view key, Value value) const;

  /// "N=100 eta=0.5 ..."
  [[nodiscard]] std::string describe() const;

  bool operator==(const Point& other) const;
  bool operator<(const Point& other) const;

 private:
  friend class PointPacker;
  struct Packed;

  Map values_;
  std::shared_ptr<const Packed> packed_;  ///< counts only while `values_` is empty
};

/// Lets the points of a large sweep share the values that they have in common.
class PointPacker {
 public:
  /// An equal point, in a tenth of the memory.
  Point packed(const Point& point);

 private:
  /// By the names of their keys, and their texts.
  std::map<std::string, std::shared_ptr<const Point::Map>> patterns_;
};

}  // namespace learnsweep
