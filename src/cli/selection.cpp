#include "cli/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "models/formatting.hpp"
#include "models/number_text.hpp"

namespace learnsweep::cli {
namespace {

std::string without(std::string text, std::string_view characters) {
  std::erase_if(text, [&](char c) { return characters.find(c) != std::string_view::npos; });
  return text;
}

bool matches(const Value& value, const std::string& typed) {
  const double* number = std::get_if<double>(&value);
  if (number == nullptr) return folded(std::get<std::string>(value)) == folded(without(typed, " "));
  return whole_text_as<double>(without(typed, " _+")) == *number;
}

std::string key_named(const std::string& typed, const Layout& layout) {
  std::set<std::string> used;
  for (const Request& request : layout.requests) {
    for (const auto& [key, value] : request.point.values()) used.insert(key);
  }
  const std::vector<std::string> keys(used.begin(), used.end());
  for (const std::string& key : keys) {
    if (folded(key) == folded(without(typed, " "))) return key;
  }
  const std::string nearest = nearest_name(typed, keys);
  throw InputError(fmt::format(
      "--where: no point has the key {}. {}", in_quotes(typed),
      nearest.empty() ? "The keys are " + listed(keys, "and") : "Did you mean " + nearest + "?"));
}

void require_value(const Layout& layout, const std::string& key, const std::string& typed) {
  constexpr std::size_t kMostShown = 12;
  std::set<Value> values;
  for (const Request& request : layout.requests) {
    const Value* value = request.point.find(key);
    if (value == nullptr) continue;
    if (matches(*value, typed)) return;
    values.insert(*value);
  }
  std::vector<std::string> shown;
  for (const Value& value : values) {
    if (shown.size() < kMostShown) shown.push_back(to_text(value));
  }
  if (values.size() > kMostShown) shown.emplace_back("more");
  throw InputError(fmt::format("--where: no point has {} = {}. The file has {}", key,
                               in_quotes(typed), listed(shown, "and")));
}

using Conditions = std::map<std::string, std::vector<std::string>>;

Conditions read_conditions(const std::vector<std::string>& texts, const Layout& layout) {
  Conditions conditions;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--where: cannot use {}. Give KEY=VALUE", in_quotes(text)));
    }
    const std::string key = key_named(text.substr(0, equals), layout);
    require_value(layout, key, conditions[key].emplace_back(text.substr(equals + 1)));
  }
  return conditions;
}

bool meets(const Point& point, const Conditions& conditions) {
  return std::ranges::all_of(conditions, [&point](const auto& condition) {
    const Value* value = point.find(condition.first);
    return value != nullptr && std::ranges::any_of(condition.second, [value](const auto& typed) {
             return matches(*value, typed);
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
  const Conditions conditions = read_conditions(arguments.all("--where"), layout);
  const std::vector<bool> numbered =
      read_numbers(arguments.all("--points"), layout.requests.size());
  std::vector<std::size_t> chosen;
  for (std::size_t point = 0; point < layout.requests.size(); ++point) {
    const Request& request = layout.requests[point];
    if (!numbered[point] || !meets(request.point, conditions)) continue;
    // This throws before results are dropped that only another program could compute again.
    static_cast<void>(catalog.build(request.point, layout.protocol.record));
    chosen.push_back(point);
  }
  if (chosen.empty()) {
    throw InputError("no point meets all of --where and --points. Leave a condition out");
  }
  return chosen;
}

}  // namespace learnsweep::cli
