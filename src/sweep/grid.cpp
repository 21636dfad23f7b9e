#include "sweep/grid.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include <fmt/format.h>

#include "models/catalog/rounding.hpp"
#include "sweep/plain_text.hpp"
#include "sweep/top_level.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"
#include "text/split.hpp"

namespace learnsweep::sweep_file {
namespace {

Axis axis_of(const KeySpec& key, const Place& place, std::vector<std::optional<Value>> values) {
  Axis axis{&key, place, std::move(values)};
  for (const std::optional<Value>& value : axis.values) {
    const auto* text = value ? std::get_if<std::string>(&*value) : nullptr;
    if (text != nullptr && key.is_numeric() && !is_matrix(*value))
      axis.formulas.emplace(*text, formula::parse(*text));
  }
  return axis;
}

/// For a key of which a grid has one value.
Axis single_axis(const KeySpec& key, const Entry& entry, ValueReader& reader) {
  const std::optional<Value> value = reader.one(key, entry);
  return axis_of(key, entry.place, std::vector(value ? 1 : 0, value));
}

/// The largest of those values that are numbers.
std::optional<double> largest(const Axis* axis) {
  std::optional<double> most;
  for (std::size_t i = 0; axis != nullptr && i < axis->values.size(); ++i) {
    const Value value = axis->values[i].value_or("");
    if (const auto* number = std::get_if<double>(&value))
      most = std::max(most.value_or(*number), *number);
  }
  return most;
}

/// Formulas are checked at each point.
void check_longest(const Grid& grid, Faults& faults) {
  const Axis* end = grid.find("alpha_max");
  if (end != nullptr && !end->formulas.empty()) return;
  try {
    check_length(largest(grid.find("N")).value_or(1),
                 reaching(largest(end).value_or(Request().alpha_max), grid.times), grid.times);
  } catch (const Refusal& refusal) {
    const Axis* blamed = grid.find(refusal.key);
    if (blamed != nullptr)
      faults.add({blamed->place, refusal.key, refusal.problem, refusal.remedy});
  }
}

/// For a name that is no slip. The keys come with their meanings, so that the user can judge.
std::string related_keys(const Catalog& catalog, const std::string& typed) {
  constexpr std::size_t kMostShown = 3;
  const std::vector<std::string> words = split(folded(typed), "_");
  std::multimap<int, std::string, std::greater<>> found;
  for (const KeySpec& key : catalog.keys()) {
    int score = 0;
    for (const std::string& word : words) {
      if (word.size() < 4 && word != "eta") continue;
      const auto has_it = [&](const std::string& text, std::string_view between) {
        return std::ranges::count(split(text, between), word) > 0;
      };
      score += has_it(key.name, "_") ? 2 : static_cast<int>(has_it(key.meaning, " "));
    }
    // One word of several in a meaning is chance.
    if (score > (words.size() > 1 ? 1 : 0))
      found.emplace(score, fmt::format("{} ({})", key.name, key.meaning));
  }
  std::vector<std::string> best;
  for (const auto& [score, text] : found) {
    if (score == found.begin()->first && best.size() < kMostShown) best.push_back(text);
  }
  return (best.empty() ? "" : "See " + listed(best) + ". ") +
         "\"learnsweep models\" lists the keys.";
}

Fault unknown_grid_key(const Vocabulary& vocabulary, const Entry& entry,
                       std::span<const std::string> names) {
  Fault fault = unknown_key(entry, names);
  if (entry.key.find(':') != std::string::npos) return fault;
  const bool is_slip = !nearest_name(entry.key, names).empty();
  if (!is_slip) fault.remedy = related_keys(vocabulary.catalog(), entry.key);
  if (const std::string taken = vocabulary.why_taken(entry.key); !taken.empty()) {
    fault.problem += ", with the name of " + taken;
    fault.remedy += " A key of your own needs another name.";
  } else if (!is_slip) {
    fault.remedy += " A key of your own must be named in a formula.";
  }
  return fault;
}

}  // namespace

const Axis* Grid::find(std::string_view key) const {
  const auto found =
      std::ranges::find_if(axes, [&](const Axis& axis) { return axis.key->name == key; });
  return found == axes.end() ? nullptr : &*found;
}

std::vector<std::string> replica_names() {
  return {"replicas", "precision", "max_replicas"};
}

std::vector<std::string> top_level_names() {
  std::vector<std::string> names;
  names.reserve(kTopLevelKeys.size());
  for (const TopLevelKey& key : kTopLevelKeys) names.emplace_back(key.name);
  return names;
}

std::vector<std::string> grid_level_names(const Catalog& catalog) {
  std::vector<std::string> names = key_names(catalog);
  std::ranges::move(replica_names(), std::back_inserter(names));
  names.emplace_back("alpha_max");
  return names;
}

std::vector<NodePtr> grid_nodes(const Entry& sweep) {
  return sweep.value->kind == Node::Kind::list ? sweep.value->items : std::vector{sweep.value};
}

Fault unknown_key(const Entry& entry, std::span<const std::string> names) {
  const bool lacks_space = entry.key.find(':') != std::string::npos;
  return {entry.place, shown_key(entry.key), "unknown key",
          lacks_space ? "Put a space after the colon." : suggest_name(entry.key, names)};
}

Axis read_replica_key(const std::string& name, const Entry& entry, ValueReader& reader) {
  constexpr Bounds kCounts{.low = 1, .high = kMaxReplicas};
  static const std::array keys{
      KeySpec{.name = "replicas", .kind = KeySpec::Kind::count, .bounds = kCounts},
      KeySpec{.name = "precision", .bounds = {.low = 0, .high = 0.5, .excludes_low = true}},
      KeySpec{.name = "max_replicas", .kind = KeySpec::Kind::count, .bounds = kCounts}};
  const KeySpec& key = *std::ranges::find(keys, name, &KeySpec::name);
  if (name == "precision" && folded(plain_word(entry.value->text)) == "none")
    return axis_of(key, entry.place, {std::nullopt});
  return single_axis(key, entry, reader);
}

void check_length(double size, double alpha_max, std::span<const double> times) {
  if (times.empty()) return;
  const auto end = std::ranges::upper_bound(times, alpha_max);
  if (end == times.begin()) {
    throw Refusal(
        "alpha_max",
        fmt::format("{:.12g} is before the first recording time, {}", alpha_max, times.front()),
        "Raise it, or add earlier times to alpha.");
  }
  if (const double last = *(end - 1); size * last > kMaxSteps) {
    throw Refusal(
        "N", fmt::format("N = {} up to alpha = {} is over the limit of 2^62 steps", size, last),
        "Lower N or alpha, or give this grid an alpha_max.");
  }
}

Grid read_grid(const Vocabulary& vocabulary, const Node& node, std::span<const Axis> shared,
               const Protocol& protocol, ValueReader& reader, Faults& faults) {
  static const KeySpec alpha_max{.name = "alpha_max", .bounds = kNonNegative};
  const Catalog& catalog = vocabulary.catalog();
  const std::vector<std::string> names = grid_level_names(catalog);
  Grid grid{.place = node.place,
            .times = protocol.alpha,
            .measured_keys = vocabulary.measured_keys(),
            .folder = protocol.data_folder};
  for (const Entry& entry : node.entries) {
    const std::optional<std::string> name = match_name(entry.key, names);
    if (name && match_name(*name, replica_names())) {
      grid.axes.push_back(read_replica_key(*name, entry, reader));
    } else if (name == "alpha_max") {
      grid.axes.push_back(single_axis(alpha_max, entry, reader));
    } else if (const KeySpec* key = vocabulary.find(name.value_or(entry.key))) {
      const bool may_be_unset =
          name && (key->is_numeric() || key->fallback_note == "none") && !key->fallback;
      grid.axes.push_back(axis_of(*key, entry.place, reader.all(*key, entry, may_be_unset)));
      grid.axes.back().is_own = !name;
    } else if (const auto top = match_name(entry.key, top_level_names())) {
      faults.add({entry.place, *top, "all grids share this key",
                  "Move it to the top of the file, outside \"sweep\"."});
    } else {
      faults.add(unknown_grid_key(vocabulary, entry, names));
      // A misspelt key should not be reported a second time, as missing.
      const KeySpec* meant = catalog.find_key(nearest_name(entry.key, names));
      if (meant != nullptr && node.find(meant->name) == nullptr &&
          grid.find(meant->name) == nullptr) {
        grid.axes.push_back({meant, entry.place, {}});
      }
    }
  }
  for (const Axis& axis : shared) {
    if (grid.find(axis.key->name) == nullptr) grid.axes.push_back(axis);
  }
  check_longest(grid, faults);
  return grid;
}

}  // namespace learnsweep::sweep_file
