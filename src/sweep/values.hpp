#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "learnsweep/models/catalog.hpp"
#include "models/catalog/matrices.hpp"
#include "sweep/formulas.hpp"
#include "sweep/limits.hpp"
#include "sweep/numbers.hpp"

namespace learnsweep::sweep_file {

/// The one of `names` that `typed` spells, in any letter case and with "_" for "-".
std::optional<std::string> match_name(std::string_view typed, std::span<const std::string> names);
/// A sentence: the nearest of `names`, or else all of them.
std::string suggest_name(std::string_view typed, std::span<const std::string> names);
std::vector<std::string> key_names(const Catalog& catalog);
/// The key of which this is another spelling, or else the name itself.
std::string without_alias(const Catalog& catalog, const std::string& name);

/// The number that a numeric key takes for `value`, if any. A count is rounded only if `computed`.
std::optional<double> fitted(const KeySpec& key, double value, bool computed);
/// In words, with the limit on counts.
std::string accepted_by(const KeySpec& key);

/// Reads the values of keys. Whatever is invalid goes to the faults and is left out of the result.
class ValueReader {
 public:
  ValueReader(const Vocabulary& vocabulary, Faults& faults)
      : vocabulary_(vocabulary), faults_(faults) {}

  /// One value, a range or a list of either, without repeats. An empty one stands for "none".
  /// For a numeric key, text is a formula of other keys, unless it is a matrix.
  std::vector<std::optional<Value>> all(const KeySpec& key, const Entry& entry,
                                        bool may_be_unset = false);
  /// The same for a key that all points share.
  std::vector<double> constants(const KeySpec& key, const Entry& entry);
  std::optional<Value> one(const KeySpec& key, const Entry& entry);
  /// All 64 bits, which a double would not hold.
  std::optional<std::uint64_t> seed(const Entry& entry);

 private:
  using Use = Vocabulary::Use;

  std::vector<std::optional<Value>> listed_values(const KeySpec& key, const Entry& entry,
                                                  bool may_be_unset, Use use);
  std::optional<Value> single(const KeySpec& key, const Node& node, Use use = Use::number);
  std::optional<Value> numeric(const KeySpec& key, const Node& node, Use use);
  std::optional<double> number(const KeySpec& key, const Node& node);
  std::optional<std::string> formula_text(const KeySpec& key, const Node& node, Use use);
  /// Sets the points and the end of a range that has a step. False after a fault.
  bool take_steps(const KeySpec& key, const Node& node, Range& range);
  std::optional<Value> matrices(const KeySpec& key, const Node& node);
  std::optional<Rows> matrix(const KeySpec& element, const Node& node, const Place& place);
  std::vector<double> range(const KeySpec& key, const Node& node);
  bool has_value(std::string_view key, const Entry& entry);
  /// Reports the entries of `node` that are not among `names`, and the missing ones among the first
  /// `required`.
  bool has_parts(std::string_view key, const Node& node, std::span<const std::string> names,
                 std::size_t required);

  const Vocabulary& vocabulary_;
  Faults& faults_;
  std::size_t range_values_left_ = kMaxRangeValues;
};

}  // namespace learnsweep::sweep_file
