#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "learnsweep/models/point.hpp"

namespace learnsweep {

class Catalog;

/// The numbers that a key accepts.
struct Bounds {
  double low = -std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::max();
  bool excludes_low = false;

  [[nodiscard]] bool contains(double value) const {
    return (excludes_low ? value > low : value >= low) && value <= high;
  }
};
inline constexpr Bounds kNonNegative{.low = 0};
inline constexpr Bounds kPositive{.low = 0, .excludes_low = true};

/// A key of the sweep file.
struct KeySpec {
  enum class Kind : std::uint8_t { real, count, choice };

  std::string name;
  std::string meaning;
  Kind kind = Kind::real;
  /// Used where the sweep is silent. Without one, the model supplies it or the key is required.
  std::optional<Value> fallback;
  Bounds bounds;
  std::vector<std::string> choices;
  /// For a choice that may instead be a mapping from these names to matrices. Its value is then
  /// JSON with the names in this order: {"Q":[[1,0],[0,1]],"R":[[0],[0]]}.
  std::vector<std::string> matrices;
  /// What the documentation says for the default, where `fallback` does not tell it.
  std::string fallback_note;

  /// In words: "a number above 0".
  [[nodiscard]] std::string accepted() const;
};

/// What a model reads its keys from. It notes each key that is read, and so learns which keys the
/// point uses. Which keys a model reads may depend on choices, but never on numbers.
class Keys {
 public:
  Keys(const Catalog& catalog, const KeySource& source) : catalog_(catalog), source_(source) {}

  /// These throw a Refusal if the key is not set and has no default, or is out of bounds.
  double number(std::string_view key);
  std::string choice(std::string_view key);
  /// With a default that overrides the key's own.
  double number(std::string_view key, double fallback);
  std::string choice(std::string_view key, std::string_view fallback);
  /// For a key whose absence has a meaning.
  std::optional<double> optional_number(std::string_view key);

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  /// The keys read so far.
  [[nodiscard]] const Point& used() const { return used_; }

 private:
  const Value& read(std::string_view key, const std::optional<Value>& fallback);

  const Catalog& catalog_;
  const KeySource& source_;
  Point used_;
};

}  // namespace learnsweep
