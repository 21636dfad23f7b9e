#pragma once

#include <cstdint>
#include <limits>
#include <map>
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

/// Whether the value is a mapping from names to matrices, as `KeySpec::matrices` describes it.
bool is_matrices(const Value& value);
/// Whether it is one matrix, as `KeySpec::may_be_matrix` describes it.
bool is_matrix(const Value& value);

/// What a key means to the analysis. The results file takes this to the Python package.
struct KeyRoles {
  bool examples = false;             ///< learners are compared only where they agree in it
  bool belief = false;               ///< likewise, but only if both of them use it
  bool difficulty = false;           ///< the best possible learning curve depends on it
  bool rate = false;                 ///< a learning rate, whose best value is sought
  bool amplitude = false;            ///< its square adds to the q that is natural for the student
  bool start_length = false;         ///< it adds to that q itself, or with its first matrix's trace
  bool students = false;             ///< the number of rows of the observables Q and R
  bool teachers = false;             ///< the number of columns of R
  bool leading = false;              ///< labels name it before other keys
  bool self_explaining = false;      ///< labels give its value without its name
  std::string assumes;               ///< a key that it equals if the student's model is right
  std::string copies;                ///< a key whose value is its default
  std::vector<std::string> follows;  ///< the keys that decide its default in another way
  std::string optional_on;           ///< a task on which its absence has a meaning
  std::string part;  ///< the part of a network or of its update that it sets, as in "target"
  std::map<std::string, std::string> formulas;  ///< what its named choices stand for
};

/// A key of the sweep file.
struct KeySpec {
  /// Ask `is_numeric` and `accepts` rather than compare kinds, of which there may be more later.
  enum class Kind : std::uint8_t { real, count, choice, formula, text };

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
  /// The value that `models` shows where the key must be set. By default, one that it accepts.
  std::optional<Value> example = std::nullopt;
  std::optional<KeyRoles> roles = std::nullopt;
  /// What a formula may name besides keys, in any model. A choice that has some may be a formula
  /// instead of one of its names.
  std::vector<std::string> variables;
  /// Whether a sweep may still give those names to keys of its own, for use in other formulas.
  bool has_local_variables = false;
  /// Whether a definition in its formula may use the value that it had the last time.
  bool has_memories = false;
  /// Another spelling of the name.
  std::string alias;
  /// For a number that may instead be a matrix. Its value is then JSON: [[1,0.5],[0.5,1]].
  bool may_be_matrix = false;

  /// Otherwise its values are text.
  [[nodiscard]] bool is_numeric() const;
  [[nodiscard]] bool accepts(const Value& value) const;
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
  /// For a key that may be a number or a matrix.
  const Value& value(std::string_view key) { return read(key, std::nullopt); }
  /// With a default that overrides the key's own.
  double number(std::string_view key, double fallback);
  std::string choice(std::string_view key, std::string_view fallback);
  /// For a key whose absence has a meaning.
  std::optional<double> optional_number(std::string_view key);
  /// These ask without a default, and do not count as a use of the key.
  [[nodiscard]] bool is_set_to(std::string_view key, std::string_view name) const;
  [[nodiscard]] bool is_set(std::string_view key) const;
  [[nodiscard]] bool has_read(std::string_view key) const;
  /// What a name in a formula stands for: a numeric key that has been read or is set, or one that
  /// the sweep itself has made up.
  std::optional<double> named(std::string_view name);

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
