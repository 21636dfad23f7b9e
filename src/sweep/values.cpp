#include "sweep/values.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "formula/graph.hpp"
#include "models/catalog/rounding.hpp"
#include "sweep/plain_text.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep::sweep_file {
namespace {

constexpr std::string_view kRangeExample = "{from: 0, to: 10, points: 11}";

Fault not_a_number(const KeySpec& key, const Node& node) {
  Fault fault{node.place, key.name, in_quotes(node.text) + " is not a number"};
  std::string with_point = node.text;
  std::ranges::replace(with_point, ',', '.');
  const std::string word = folded(node.text);
  if (node.kind != Node::Kind::scalar) {
    fault.problem = "a number is needed here";
    fault.remedy = "Write one number, without brackets.";
  } else if (with_point != node.text && key.kind == KeySpec::Kind::real && parse_real(with_point)) {
    fault.remedy = fmt::format("Write {} with a decimal point, or several values as a list in [].",
                               shown_key(with_point));
  } else if (with_point != node.text) {
    fault.remedy = "Write numbers without commas (1000, 0.5), and several as a list: [1, 2].";
  } else if (word.ends_with("nan") || word.ends_with("inf") || word.ends_with("infinity")) {
    fault.remedy = "Write a finite number.";
  } else {
    fault.remedy = key.kind == KeySpec::Kind::count ? "Write a whole number such as 1000 or 1e5."
                                                    : "Write a number such as 0.5 or 1e-3.";
  }
  return fault;
}

/// Otherwise it is meant as a plain number, however badly.
bool looks_like_formula(const Node& node) {
  const std::string word = folded(trimmed(node.text));
  const auto is = [&](std::string_view name) {
    return word.ends_with(name) && word.find_first_not_of("+_.") == word.size() - name.size();
  };
  if (node.kind != Node::Kind::scalar || is("nan") || is("inf") || is("infinity")) return false;
  if (word.find(',') != std::string::npos) return word.find('(') != std::string::npos;
  return word.find_first_not_of("0123456789. ") != std::string::npos;
}

Bounds bounds_of(const KeySpec& key) {
  Bounds bounds = key.bounds;
  if (key.kind == KeySpec::Kind::count) bounds.high = std::min(bounds.high, kMaxCount);
  return bounds;
}

/// YAML reads [0,5, 1,5] as four numbers and [1,000] as two, which is hardly what was meant.
const Node* doubtful_comma(const KeySpec& key, const std::vector<NodePtr>& items) {
  const Node* tight = nullptr;
  bool has_spaced_comma = false;
  for (std::size_t i = 1; i < items.size(); ++i) {
    const Node& item = *items[i];
    has_spaced_comma |= !item.after_comma;
    if (!item.after_comma) continue;
    const bool could_join =
        is_digits(item.text) && items[i - 1]->text.find('.') == std::string::npos;
    if (could_join && item.text.size() > 1 && item.text.starts_with("00")) return &item;
    if (!could_join || items[i - 1]->after_comma) return nullptr;
    tight = &item;
  }
  return has_spaced_comma && key.kind != KeySpec::Kind::count ? tight : nullptr;
}

std::string choice_remedy(const KeySpec& key, const std::string& typed) {
  if (typed.find(',') != std::string::npos)
    return fmt::format("Put several values in brackets: [{}].", shown_key(typed));
  if (key.variables.empty()) return suggest_name(typed, key.choices);
  const auto function =
      std::ranges::find(formula::functions(), folded(typed), &formula::Function::name);
  if (key.variables.size() == 1 && function != formula::functions().end() &&
      function->least_arguments == 1)
    return fmt::format("Write it as a formula: {}({}).", function->name, key.variables[0]);
  return fmt::format("{} A formula of {} works too.", suggest_name(typed, key.choices),
                     listed(key.variables, "and"));
}

/// Whether a list is one matrix. In a list of several values, the first is a number or a list of
/// lists.
bool lists_rows(const Node& list) {
  if (list.items.empty() || list.items[0]->items.empty()) return false;
  return list.items[0]->items[0]->kind != Node::Kind::list;
}

/// Keeps the first of equal values, in their order.
void remove_repeats(std::vector<std::optional<Value>>& values) {
  if (std::ranges::adjacent_find(values, std::greater_equal{}) == values.end()) return;
  std::set<std::optional<Value>> seen;
  std::erase_if(values, [&](const auto& value) { return !seen.insert(value).second; });
}

}  // namespace

std::optional<std::string> match_name(std::string_view typed, std::span<const std::string> names) {
  auto found = std::ranges::find(names, typed);
  if (found == names.end())
    found = std::ranges::find(names, folded(trimmed(plain_word(typed))), folded);
  return found == names.end() ? std::nullopt : std::optional(*found);
}

std::string suggest_name(std::string_view typed, std::span<const std::string> names) {
  const std::string nearest = nearest_name(typed, names);
  return nearest.empty() ? "Use " + listed(names) + "." : "Did you mean " + nearest + "?";
}

std::vector<std::string> key_names(const Catalog& catalog) {
  std::vector<std::string> names;
  for (const KeySpec& key : catalog.keys()) names.push_back(key.name);
  return names;
}

std::string without_alias(const Catalog& catalog, const std::string& name) {
  const auto found = std::ranges::find(catalog.keys(), folded(name), &KeySpec::alias);
  return found == catalog.keys().end() || name.empty() ? name : found->name;
}

std::optional<double> fitted(const KeySpec& key, double value, bool computed) {
  if (!std::isfinite(value)) return std::nullopt;
  const bool count = key.kind == KeySpec::Kind::count;
  const Bounds bounds = bounds_of(key);
  if (count) value = computed ? std::round(value) : as_count(value);
  if (const double inside = std::clamp(value, bounds.low, bounds.high); same_number(value, inside))
    value = inside;
  if (!bounds.contains(value) || (count && value != std::floor(value))) return std::nullopt;
  return value == 0 ? 0.0 : value;  // −0 is the same point as 0
}

std::string accepted_by(const KeySpec& key) {
  return KeySpec{.kind = key.kind, .bounds = bounds_of(key)}.accepted();
}

bool ValueReader::has_value(std::string_view key, const Entry& entry) {
  if (entry.value->kind != Node::Kind::null) return true;
  faults_.add({entry.place, std::string(key), "no value is given", "Give one, or remove the key."});
  return false;
}

bool ValueReader::has_parts(std::string_view key, const Node& node,
                            std::span<const std::string> names, std::size_t required) {
  bool known = true;
  for (const Entry& entry : node.entries) {
    if (match_name(entry.key, names)) {
      known &= has_value(fmt::format("{}.{}", key, shown_key(entry.key)), entry);
      continue;
    }
    faults_.add({entry.place, std::string(key), "unknown key " + in_quotes(entry.key),
                 suggest_name(entry.key, names)});
    known = false;
  }
  if (!known) return false;
  std::vector<std::string> missing;
  for (const std::string& name : names.first(required)) {
    if (node.find(name) == nullptr) missing.push_back(name);
  }
  if (missing.empty()) return true;
  faults_.add({node.place, std::string(key), "it lacks " + listed(missing, "and"),
               "Give " + listed(names.first(required), "and") + "."});
  return false;
}

std::optional<std::string> ValueReader::formula_text(const KeySpec& key, const Node& node,
                                                     Use use) {
  const std::string text = plain_word(node.text);
  if (node.kind != Node::Kind::scalar) {
    faults_.add({node.place, key.name, "one formula is needed here",
                 "Write it as text, in quotes if it begins with a bracket or has a colon."});
  } else if (node.split_at_commas) {
    faults_.add({node.place, key.name, "YAML has split this formula at its commas",
                 fmt::format("Put it in quotes, as in {}.", in_quotes(text))});
  } else {
    try {
      return vocabulary_.canonical(text, key, use);
    } catch (const WrongName& mistake) {
      faults_.add_wrong_name({node.place, key.name, mistake.what(), mistake.shown_in(text)});
      return mistake.spelt;
    } catch (const formula::Mistake& mistake) {
      const std::string lead = key.is_numeric() ? in_quotes(text) + " is not a number: " : "";
      faults_.add({node.place, key.name, lead + mistake.what(), mistake.shown_in(text)});
    }
  }
  return std::nullopt;
}

std::optional<Value> ValueReader::numeric(const KeySpec& key, const Node& node, Use use) {
  std::optional<double> value = parse_real(node.text);
  std::string shown = shown_key(node.text);
  const bool computed = !value;
  if (computed && !looks_like_formula(node)) {
    faults_.add(not_a_number(key, node));
    return std::nullopt;
  }
  if (computed) {
    const std::optional<std::string> text = formula_text(key, node, use);
    if (!text) return std::nullopt;
    const formula::Formula parsed = formula::parse(*text);
    if (!parsed.free_names().empty()) return *text;
    try {
      value = formula::value_of(parsed, {});
    } catch (const formula::Mistake& mistake) {
      faults_.add({node.place, key.name, mistake.what(), mistake.shown_in(*text)});
      return std::nullopt;
    }
    shown += fmt::format(", which is {},", *value);
  }
  if (const std::optional<double> taken = fitted(key, *value, computed)) return *taken;
  if (!computed && key.kind == KeySpec::Kind::count && as_count(*value) != std::round(*value)) {
    faults_.add({node.place, key.name, shown + " is not a whole number",
                 "Write a count such as 2, 1000 or 1e5."});
  } else {
    faults_.add(
        {node.place, key.name, shown + " is out of range", "It must be " + accepted_by(key) + "."});
  }
  return std::nullopt;
}

std::optional<double> ValueReader::number(const KeySpec& key, const Node& node) {
  const std::optional<Value> value = numeric(key, node, Use::constant);
  return value ? std::optional(std::get<double>(*value)) : std::nullopt;
}

std::optional<Rows> ValueReader::matrix(const KeySpec& element, const Node& node,
                                        const Place& place) {
  const std::vector<NodePtr>& rows = node.items;
  if (rows.empty() || std::ranges::any_of(rows, [&](const NodePtr& row) {
        return row->items.empty() || row->items.size() != rows.front()->items.size();
      })) {
    faults_.add({place, element.name, "this is not a matrix",
                 "Write a list of rows of equal length, as in [[1, 0], [0, 1]]."});
    return std::nullopt;
  }
  bool valid = true;
  Rows numbers;
  for (const NodePtr& row : rows) {
    numbers.emplace_back();
    for (const NodePtr& item : row->items) {
      const std::optional<double> value = number(element, *item);
      valid &= value.has_value();
      numbers.back().push_back(value.value_or(0));
    }
  }
  return valid ? std::optional(numbers) : std::nullopt;
}

std::optional<Value> ValueReader::matrices(const KeySpec& key, const Node& node) {
  if (!has_parts(key.name, node, key.matrices, key.matrices.size())) return std::nullopt;
  Matrices named;
  for (const std::string& name : key.matrices) {
    const Entry& entry = *node.find(name);
    if (auto rows =
            matrix({.name = key.name + "." + shown_key(entry.key)}, *entry.value, entry.place))
      named.emplace_back(name, std::move(*rows));
  }
  if (named.size() < key.matrices.size()) return std::nullopt;
  return text_of_matrices(named);
}

std::optional<Value> ValueReader::single(const KeySpec& key, const Node& node, Use use) {
  if (key.may_be_matrix && node.kind == Node::Kind::list) {
    const std::optional<Rows> rows = matrix(key, node, node.place);
    return rows ? std::optional<Value>(text_of_matrix(*rows)) : std::nullopt;
  }
  // A results file holds the matrix as text, which a script may well pass on.
  if (key.may_be_matrix && is_matrix(node.text)) {
    const NodePtr parsed = parse_document(node.text, faults_, node.place);
    return parsed ? single(key, *parsed, use) : std::nullopt;
  }
  if (key.is_numeric()) return numeric(key, node, use);
  if (key.kind == KeySpec::Kind::formula) return formula_text(key, node, Use::variables);
  if (key.kind == KeySpec::Kind::text) {
    if (node.kind == Node::Kind::scalar && !node.text.empty()) return node.text;
    faults_.add({node.place, key.name, "a name is needed here", "Write it as text, in quotes."});
    return std::nullopt;
  }
  if (node.kind == Node::Kind::mapping && !key.matrices.empty()) return matrices(key, node);
  if (node.kind != Node::Kind::scalar) {
    faults_.add({node.place, key.name, "a name is needed here", suggest_name("", key.choices)});
    return std::nullopt;
  }
  if (auto choice = match_name(node.text, key.choices)) return *choice;
  // One word that is no variable, and no key of the sweep's own, is meant as a name.
  const bool is_word = formula::is_identifier(node.text) && !match_name(node.text, key.variables) &&
                       std::ranges::count(vocabulary_.own_keys(), node.text, &KeySpec::name) == 0;
  if (!key.variables.empty() && !is_word) return formula_text(key, node, Use::variables);
  faults_.add({node.place, key.name, "unknown value " + in_quotes(node.text),
               choice_remedy(key, node.text)});
  return std::nullopt;
}

bool ValueReader::take_steps(const KeySpec& key, const Node& node, Range& range) {
  const std::string name = key.name + ".step";
  const std::optional<double> step = number({.name = name}, node);
  if (!step) return false;
  const double steps = range.steps_of(*step);
  if (std::isnan(steps)) {
    faults_.add({node.place, name, "this step does not lead from one end to the other",
                 range.logarithmic ? "With log spacing it is a factor, such as 2 or 10."
                                   : "Write a positive number."});
  } else if (steps >= kMaxPoints) {
    faults_.add({node.place, name,
                 fmt::format("this step gives over {} values, the limit", kMaxPoints),
                 "Take a larger one."});
  } else {
    range.take_steps(*step);
  }
  return steps < kMaxPoints;
}

std::vector<double> ValueReader::range(const KeySpec& key, const Node& node) {
  const Entry* step = node.find("step");
  const std::vector<std::string> parts{"from", "to", step != nullptr ? "step" : "points", "spacing",
                                       step != nullptr ? "points" : "step"};
  if (!has_parts(key.name, node, parts, 3)) return {};
  if (step != nullptr && node.find("points") != nullptr) {
    faults_.add({node.place, key.name, "the range has both points and step", "Keep one of them."});
    return {};
  }
  const auto from = number(key, *node.find("from")->value);
  const auto to = number(key, *node.find("to")->value);
  const KeySpec count{.name = key.name + ".points",
                      .kind = KeySpec::Kind::count,
                      .bounds = {.low = 1, .high = kMaxPoints}};
  const std::optional<double> points =
      step != nullptr ? 2 : number(count, *node.find("points")->value);
  std::optional<Value> spacing = "linear";
  if (const Entry* entry = node.find("spacing")) {
    spacing = single({.name = key.name + ".spacing",
                      .kind = KeySpec::Kind::choice,
                      .choices = {"linear", "log"}},
                     *entry->value);
  }
  if (!from || !to || !points || !spacing) return {};

  Range range{*from, *to, static_cast<std::size_t>(*points), *spacing == Value("log"),
              key.kind == KeySpec::Kind::count};
  if (range.logarithmic && (*from <= 0 || *to <= 0)) {
    faults_.add({node.place, key.name, "a range with log spacing needs positive ends",
                 "To include 0, write [0, {from: 0.1, to: 10, points: 9, spacing: log}]."});
  } else if (step != nullptr && !take_steps(key, *step->value, range)) {
    return {};
  } else if (range.points == 1 && range.from != range.to) {
    faults_.add({node.place, key.name, "a range of one point cannot have two different ends",
                 fmt::format("Write a single value, or more points, as in {}.", kRangeExample)});
  } else if (range.points > range_values_left_) {
    faults_.stop({node.place, key.name,
                  fmt::format("the ranges together exceed the limit of {} values", kMaxRangeValues),
                  "Use fewer points, or split the sweep."});
  } else {
    range_values_left_ -= range.points;
    return range.values();
  }
  return {};
}

std::vector<std::optional<Value>> ValueReader::all(const KeySpec& key, const Entry& entry,
                                                   bool may_be_unset) {
  return listed_values(key, entry, may_be_unset, Use::number);
}

std::vector<double> ValueReader::constants(const KeySpec& key, const Entry& entry) {
  std::vector<double> numbers;
  for (const std::optional<Value>& value : listed_values(key, entry, false, Use::constant)) {
    if (value) numbers.push_back(std::get<double>(*value));
  }
  return numbers;
}

std::vector<std::optional<Value>> ValueReader::listed_values(const KeySpec& key, const Entry& entry,
                                                             bool may_be_unset, Use use) {
  if (!has_value(key.name, entry)) return {};
  const bool lists_values =
      entry.value->kind == Node::Kind::list && !(key.may_be_matrix && lists_rows(*entry.value));
  const std::vector<NodePtr> items = lists_values ? entry.value->items : std::vector{entry.value};
  if (items.empty()) {
    faults_.add({entry.place, key.name, "the list is empty", "Give at least one value."});
  }
  if (const Node* item = key.kind != KeySpec::Kind::choice ? doubtful_comma(key, items) : nullptr) {
    faults_.add(
        {item->place, key.name,
         fmt::format("the comma before {} may be part of a number", shown_key(item->text)),
         "Write numbers without commas (1000, 0.5), and a space after each comma of a list."});
    return {};
  }
  std::vector<std::optional<Value>> values;
  for (const NodePtr& item : items) {
    if (key.is_numeric() && item->kind == Node::Kind::mapping) {
      const std::vector<double> numbers = range(key, *item);
      values.insert(values.end(), numbers.begin(), numbers.end());
    } else if (may_be_unset && folded(plain_word(item->text)) == "none") {
      values.emplace_back();
    } else if (auto value = single(key, *item, use)) {
      values.push_back(std::move(value));
    }
  }
  remove_repeats(values);
  return values;
}

std::optional<Value> ValueReader::one(const KeySpec& key, const Entry& entry) {
  return has_value(key.name, entry) ? single(key, *entry.value) : std::nullopt;
}

std::optional<std::uint64_t> ValueReader::seed(const Entry& entry) {
  const std::optional<std::uint64_t> seed = parse_unsigned(entry.value->text);
  if (!seed && has_value("seed", entry)) {
    const bool scalar = entry.value->kind == Node::Kind::scalar;
    faults_.add({entry.place, "seed",
                 scalar ? in_quotes(entry.value->text) + " is not a seed" : "a sweep has one seed",
                 "Write one whole number from 0 to 18446744073709551615."});
  }
  return seed;
}

}  // namespace learnsweep::sweep_file
