#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formula/syntax.hpp"
#include "learnsweep/models/catalog.hpp"
#include "sweep/document.hpp"

namespace learnsweep::sweep_file {

/// Each place that takes a formula, with what it may name besides keys.
std::vector<std::pair<std::string, std::vector<std::string>>> variables_by_key(
    const Catalog& catalog);

/// Adds what looks like a name in the values below `node`, folded.
void add_words(const Node& node, std::set<std::string>& words);

/// A name that no model has for a formula of variables. The formula should still go to its model,
/// which knows the names that it does have.
struct WrongName : formula::Mistake {
  WrongName(const Mistake& mistake, std::string formula)
      : Mistake(mistake), spelt(std::move(formula)) {}

  std::string spelt;
};

/// The names that the formulas of one sweep may use, and how each is spelt.
class Vocabulary {
 public:
  /// Where a formula stands.
  enum class Use : std::uint8_t {
    constant,  ///< a number that all points share
    number,    ///< a numeric key of a grid
    variables  ///< a formula that a model evaluates, of its key's variables
  };

  /// Finds the own keys: those of a grid that the catalogue lacks and that some formula names.
  Vocabulary(const Catalog& catalog, const Node& root, Faults& faults);

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] const std::deque<KeySpec>& own_keys() const { return own_keys_; }
  /// Those of them that `measure` names.
  [[nodiscard]] const std::vector<std::string>& measured_keys() const { return measured_keys_; }
  /// A key of the catalogue or an own key, in any letter case; null if there is none.
  [[nodiscard]] const KeySpec* find(std::string_view name) const;
  /// Whether a results file has a dataset of this name, or a command a column. Case matters.
  [[nodiscard]] bool is_dataset(std::string_view name) const;
  /// Why a key of the sweep's own cannot have this name; empty if it can.
  [[nodiscard]] std::string why_taken(std::string_view name) const;

  /// For each own key that looks like a slip for a key of the catalogue.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// The one spelling of a formula for `key`. Throws a Mistake, also for a name out of place.
  [[nodiscard]] std::string canonical(std::string_view text, const KeySpec& key, Use use) const;

 private:
  void check_letter_case(std::string_view text, const formula::Formula& parsed,
                         const KeySpec& key) const;
  [[nodiscard]] formula::Mistake misplaced(const formula::Formula& parsed,
                                           const formula::Syntax& name, const KeySpec& key,
                                           Use use) const;
  [[nodiscard]] std::string remedy_for_unknown(const formula::Formula& parsed,
                                               const std::string& name, const KeySpec& key,
                                               Use use) const;

  const Catalog& catalog_;
  std::deque<KeySpec> own_keys_;
  std::vector<std::string> measured_keys_;
  std::map<std::string, const KeySpec*> keys_;  ///< by folded name
  std::vector<std::string> given_;              ///< the grids' keys that are numeric or unknown
};

}  // namespace learnsweep::sweep_file
