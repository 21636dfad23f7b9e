#include "learnsweep/models/point.hpp"

#include <cmath>
#include <mutex>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

namespace learnsweep {
namespace {

/// Compares as text does. Most keys differ in their first letter, which saves a call of memcmp.
struct Sought {
  std::string_view key;

  [[nodiscard]] int compare(const std::string& other) const {
    const int first =
        key.empty() ? 0 : std::char_traits<char>::compare(key.data(), other.c_str(), 1);
    return first != 0 ? first : key.compare(other);
  }
  friend bool operator<(const Sought& a, const std::string& b) { return a.compare(b) < 0; }
  friend bool operator<(const std::string& a, const Sought& b) { return b.compare(a) > 0; }
};

const Value& require(const Point& point, std::string_view key) {
  const Value* value = point.find(key);
  if (value == nullptr) throw std::out_of_range(fmt::format("the point has no key {}", key));
  return *value;
}

}  // namespace

std::string to_text(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  return fmt::format("{}", std::get<double>(value));
}

struct Point::Packed {
  std::shared_ptr<const Map> pattern;
  /// A value of the pattern, and what stands in its place.
  std::vector<std::pair<const Value*, Value>> changes;
  mutable std::once_flag once;
  mutable std::unique_ptr<const Map> whole;

  [[nodiscard]] const Value& in_place_of(const Value& usual) const {
    for (const auto& [place, value] : changes) {
      if (place == &usual) return value;
    }
    return usual;
  }
};

Point PointPacker::packed(const Point& point) {
  if (point.values_.empty()) return point;
  std::string name;
  for (const auto& [key, value] : point.values_) {
    name.append(key).push_back('\0');
    if (const auto* text = std::get_if<std::string>(&value)) name += *text;
    name.push_back('\0');
  }
  auto& pattern = patterns_[name];
  if (!pattern) pattern = std::make_shared<const Point::Map>(point.values_);
  const auto packed = std::make_shared<Point::Packed>();
  packed->pattern = pattern;
  auto usual = pattern->begin();
  for (const auto& [key, value] : point.values_) {
    const Value& other = usual++->second;
    const auto* number = std::get_if<double>(&value);
    const bool is_same =
        value == other &&
        (number == nullptr || std::signbit(*number) == std::signbit(std::get<double>(other)));
    if (!is_same) packed->changes.emplace_back(&other, value);
  }
  packed->changes.shrink_to_fit();
  Point result;
  result.packed_ = packed;
  return result;
}

const Value* Point::find(std::string_view key) const {
  const bool is_packed = values_.empty() && packed_;
  const Map& map = is_packed ? *packed_->pattern : values_;
  const auto found = map.find(Sought{key});
  if (found == map.end()) return nullptr;
  return is_packed ? &packed_->in_place_of(found->second) : &found->second;
}

Point::Map Point::entries() const {
  if (!values_.empty() || !packed_) return values_;
  Map map;
  for (const auto& [key, value] : *packed_->pattern)
    map.emplace_hint(map.end(), key, packed_->in_place_of(value));
  return map;
}

const Point::Map& Point::values() const {
  if (!values_.empty() || !packed_) return values_;
  const Packed& packed = *packed_;
  std::call_once(packed.once, [&] { packed.whole = std::make_unique<const Map>(entries()); });
  return *packed.whole;
}

bool Point::operator==(const Point& other) const {
  return packed_ || other.packed_ ? entries() == other.entries() : values_ == other.values_;
}

bool Point::operator<(const Point& other) const {
  return packed_ || other.packed_ ? entries() < other.entries() : values_ < other.values_;
}

double Point::number(std::string_view key) const {
  return std::get<double>(require(*this, key));
}

const std::string& Point::text(std::string_view key) const {
  return std::get<std::string>(require(*this, key));
}

void Point::set(std::string_view key, Value value) {
  // What was found in a packed point stays valid, since `packed_` is kept.
  if (values_.empty()) values_ = entries();
  values_.insert_or_assign(std::string(key), std::move(value));
}

Point Point::with(std::string_view key, Value value) const {
  Point changed = *this;
  changed.set(key, std::move(value));
  return changed;
}

std::string Point::describe() const {
  std::string text;
  for (const auto& [key, value] : entries()) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", key, to_text(value));
  }
  return text;
}

}  // namespace learnsweep
