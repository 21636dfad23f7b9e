#include "cli/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "formula/graph.hpp"
#include "models/catalog/rounding.hpp"
#include "store/stored_point.hpp"
#include "sweep/values.hpp"
#include "text/number_text.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep::cli {
namespace {

std::string without(std::string text, std::string_view characters) {
  std::erase_if(text, [&](char c) { return characters.find(c) != std::string_view::npos; });
  return text;
}

/// As a sweep file would read them, though the colons need no space after them.
Matrices typed_matrices(const Catalog& catalog, const KeySpec& key, std::string_view typed) {
  std::string yaml;
  for (const char c : typed) yaml += c == ':' ? ": " : std::string(1, c);
  sweep_file::Faults unreported("");
  const sweep_file::NodePtr node = sweep_file::parse_document(yaml, unreported);
  if (!node) return {};
  const sweep_file::Vocabulary vocabulary(catalog, {}, unreported);
  const auto value = sweep_file::ValueReader(vocabulary, unreported).one(key, {.value = node});
  return value && unreported.empty() ? matrices_in(to_text(*value)) : Matrices{};
}

/// The value of a formula such as 1/3.
std::optional<double> constant_in(std::string_view typed) {
  try {
    const formula::Formula parsed = formula::parse(typed);
    return parsed.free_names().empty() ? std::optional(formula::value_of(parsed, {}))
                                       : std::nullopt;
  } catch (const formula::Mistake&) {
    return std::nullopt;
  }
}

/// What one `--where` asks of a key.
struct Wanted {
  std::string text;
  std::optional<double> number;
  double lowest = 0;  ///< of the key's values in the file
  Matrices matrices;

  [[nodiscard]] bool matches(const Value& value) const {
    if (const auto* held = std::get_if<std::string>(&value)) {
      return matrices.empty() ? folded(without(*held, " ")) == folded(text)
                              : same_matrices(matrices_in(*held), matrices);
    }
    return number && same_number(std::get<double>(value), *number, lowest);
  }
};

std::string key_named(const std::string& typed, const Layout& layout) {
  std::set<std::string> used;
  for (const Request& request : layout.requests) {
    for (const auto& [key, value] : request.point.entries()) used.insert(key);
  }
  const std::vector<std::string> keys(used.begin(), used.end());
  if (auto key = sweep_file::match_name(without(typed, " "), keys)) return *key;
  throw InputError(fmt::format("--where: no point has the key {}. {}", in_quotes(typed),
                               sweep_file::suggest_name(typed, keys)));
}

Wanted read_value(const Catalog& catalog, const Layout& layout, const std::string& key,
                  const std::string& typed) {
  constexpr std::size_t kMostShown = 12;
  Wanted wanted{without(typed, " "), whole_text_as<double>(without(typed, " _+"))};
  const KeySpec* spec = catalog.find_key(key);
  if (spec != nullptr && (!spec->matrices.empty() || spec->may_be_matrix))
    wanted.matrices = typed_matrices(catalog, *spec, typed);
  if (spec != nullptr && !spec->variables.empty() &&
      !sweep_file::match_name(typed, spec->choices)) {
    try {
      wanted.text = without(formula::print(formula::parse(typed)), " ");
    } catch (const formula::Mistake& mistake) {
      throw InputError(fmt::format("--where: {}. {}", mistake.what(), mistake.shown_in(typed)));
    }
  }
  if (!wanted.number && (spec == nullptr || spec->is_numeric())) wanted.number = constant_in(typed);
  const bool is_count = spec != nullptr && spec->kind == KeySpec::Kind::count;
  if (wanted.number && is_count) {
    wanted.number = as_count(*wanted.number);
    if (*wanted.number != std::round(*wanted.number)) wanted.number.reset();
  }
  std::set<Value> values;
  for (const Request& request : layout.requests) {
    if (const Value* value = request.point.find(key)) values.insert(*value);
  }
  if (const auto* lowest = std::get_if<double>(&*values.begin())) wanted.lowest = *lowest;
  if (std::ranges::any_of(values, [&](const Value& value) { return wanted.matches(value); })) {
    return wanted;
  }
  std::vector<std::string> shown;
  for (const Value& value : values) {
    if (shown.size() < kMostShown) shown.push_back(to_text(value));
  }
  if (values.size() > kMostShown) shown.emplace_back("more");
  throw InputError(fmt::format("--where: no point has {} = {}. The file has {}", key,
                               in_quotes(typed), listed(shown, "and")));
}

using Conditions = std::map<std::string, std::vector<Wanted>>;

Conditions read_conditions(const Catalog& catalog, const std::vector<std::string>& texts,
                           const Layout& layout) {
  Conditions conditions;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--where: cannot use {}. Give KEY=VALUE", in_quotes(text)));
    }
    const std::string key =
        key_named(sweep_file::without_alias(catalog, text.substr(0, equals)), layout);
    conditions[key].push_back(read_value(catalog, layout, key, text.substr(equals + 1)));
  }
  return conditions;
}

bool meets(const Point& point, const Conditions& conditions) {
  return std::ranges::all_of(conditions, [&point](const auto& condition) {
    const Value* value = point.find(condition.first);
    return value != nullptr && std::ranges::any_of(condition.second, [value](const Wanted& wanted) {
             return wanted.matches(*value);
           });
  });
}

std::vector<bool> read_numbers(const std::vector<std::string>& lists, std::size_t points) {
  std::vector<bool> listed(points, lists.empty());
  for (const std::string& list : lists) {
    const std::string items = without(list, " ") + ",";
    for (std::size_t start = 0; start < items.size(); start = items.find(',', start) + 1) {
      const std::string item = items.substr(start, items.find(',', start) - start);
      const std::size_t dash = item.find('-');
      const auto first = whole_text_as<std::size_t>(item.substr(0, dash));
      const auto last =
          dash == std::string::npos ? first : whole_text_as<std::size_t>(item.substr(dash + 1));
      if (!first || !last || *first > *last || *last >= points) {
        throw InputError(
            fmt::format("--points: cannot use {}. Give numbers from 0 to {}, as in 3,7",
                        in_quotes(item), points - 1));
      }
      for (std::size_t point = *first; point <= *last; ++point) listed[point] = true;
    }
  }
  return listed;
}

}  // namespace

std::optional<std::vector<std::size_t>> chosen_points(const Catalog& catalog, const Layout& layout,
                                                      const Arguments& arguments) {
  if (!arguments.has("--where") && !arguments.has("--points")) return std::nullopt;
  const Conditions conditions = read_conditions(catalog, arguments.all("--where"), layout);
  const std::vector<bool> numbered =
      read_numbers(arguments.all("--points"), layout.requests.size());
  std::vector<std::size_t> chosen;
  for (std::size_t point = 0; point < layout.requests.size(); ++point) {
    const Request& request = layout.requests[point];
    if (!numbered[point] || !meets(request.point, conditions)) continue;
    // This throws before results are dropped that only another program could compute again.
    stored_setup(catalog, layout, point);
    chosen.push_back(point);
  }
  if (chosen.empty()) {
    throw InputError("no point meets all of --where and --points. Leave a condition out");
  }
  return chosen;
}

}  // namespace learnsweep::cli
