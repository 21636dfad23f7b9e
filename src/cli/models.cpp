#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/combinations.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/json_values.hpp"
#include "cli/table.hpp"
#include "formula/syntax.hpp"
#include "sweep/formulas.hpp"
#include "sweep/top_level.hpp"

namespace learnsweep::cli {
namespace {

/// A table whose first row names its columns.
struct Section {
  std::string name;
  std::string title;
  std::vector<Row> rows;
};

template <class Entry>
Section summaries(std::string name, std::string title, const std::vector<Entry>& entries) {
  Section section{std::move(name), std::move(title), {{"name", "summary"}}};
  for (const Entry& entry : entries) section.rows.push_back({entry.name, entry.summary});
  return section;
}

std::string default_of(const KeySpec& key) {
  if (!key.fallback_note.empty()) return key.fallback_note;
  return key.fallback ? to_text(*key.fallback) : "required";
}

std::string values_of(const KeySpec& key) {
  if (key.matrices.empty()) return key.accepted();
  return fmt::format("{}, or {{{}: [[...]]}}", key.accepted(),
                     fmt::join(key.matrices, ": [[...]], "));
}

std::vector<Section> catalog_sections(const Catalog& catalog) {
  Section top_level{
      "top_level", "Keys at the top of a sweep file", {{"name", "default", "meaning"}}};
  for (const auto& [name, fallback, meaning] : sweep_file::kTopLevelKeys)
    top_level.rows.push_back({std::string(name), std::string(fallback), std::string(meaning)});
  Section keys{"keys", "Keys", {{"name", "default", "meaning"}}};
  for (const KeySpec& key : catalog.keys()) {
    keys.rows.push_back({key.name, default_of(key), key.meaning + ": " + values_of(key)});
  }
  Section observables{"observables", "Observables", {{"name", "record", "meaning"}}};
  for (const QuantitySpec& quantity : catalog.quantities()) {
    observables.rows.push_back({quantity.name, quantity.record, quantity.meaning});
  }
  Section functions{"functions", "Functions in formulas", {{"name", "arguments", "meaning"}}};
  for (const formula::Function& function : formula::functions()) {
    functions.rows.push_back({std::string(function.name), std::string(function.arguments),
                              std::string(function.meaning)});
  }
  Section variables{"variables",
                    "Variables in formulas, besides pi and the numeric keys",
                    {{"key", "variables"}}};
  for (const auto& [key, names] : sweep_file::variables_by_key(catalog))
    variables.rows.push_back({key, fmt::format("{}", fmt::join(names, " "))});
  return {summaries("tasks", "Tasks", catalog.tasks()),
          summaries("learners", "Learners", catalog.learners()),
          summaries("inputs", "Input laws", catalog.input_laws()),
          top_level,
          keys,
          observables,
          functions,
          variables};
}

/// Each task's learners, with the keys that they add to those that all of them take.
void print_task(const std::string& task, std::vector<Combination> combinations) {
  std::erase_if(combinations, [&](const Combination& c) { return c.task != task || !c.example; });
  if (combinations.empty()) return;
  const auto is_shared = [&](const std::string& key) {
    return std::ranges::all_of(
        combinations, [&](const Combination& c) { return std::ranges::count(c.keys, key) > 0; });
  };
  std::vector<std::string> shared = combinations.front().keys;
  std::erase_if(shared, [&](const auto& key) { return key == "task" || !is_shared(key); });
  std::vector<Row> rows{{"learner", "engines", "must set", "further keys"}};
  for (const Combination& combination : combinations) {
    std::vector<std::string> own = combination.keys;
    std::erase_if(own, is_shared);
    rows.push_back({combination.learner.empty() ? "(none)" : combination.learner,
                    fmt::format("{}", fmt::join(combination.engines, ", ")), combination.blamed_key,
                    fmt::format("{}", fmt::join(own, " "))});
  }
  print_result(fmt::format("Task {} takes {}\n{}\n", task, fmt::join(shared, " "), aligned(rows)));
}

void print_models_json(const Catalog& catalog) {
  nlohmann::ordered_json all;
  for (const Section& section : catalog_sections(catalog)) {
    for (std::size_t i = 1; i < section.rows.size(); ++i) {
      auto& entry = all[section.name][i - 1];
      for (std::size_t j = 0; j < section.rows[0].size(); ++j) {
        entry[section.rows[0][j]] = section.rows[i][j];
      }
    }
  }
  for (const Combination& combination : list_combinations(catalog)) {
    nlohmann::ordered_json entry{{"task", combination.task}, {"learner", nullptr}};
    if (!combination.learner.empty()) entry["learner"] = combination.learner;
    if (combination.example) {
      entry["engines"] = combination.engines;
      entry["keys"] = combination.keys;
      entry["example"] = json_of_point(*combination.example);
    } else {
      entry["reason"] = combination.reason;
    }
    all[combination.example ? "combinations" : "refused"].push_back(entry);
  }
  print_result(all.dump(2) + "\n");
}

int print_models(const Catalog& catalog, const Arguments& arguments) {
  if (arguments.has("--json")) {
    print_models_json(catalog);
    return 0;
  }
  for (const Section& section : catalog_sections(catalog)) {
    print_result(fmt::format("{}\n{}\n", section.title, aligned(section.rows)));
  }
  const std::vector<Combination> combinations = list_combinations(catalog);
  for (const TaskEntry& task : catalog.tasks()) print_task(task.name, combinations);
  print_result(
      "Engines are those for the default inputs: reduced also needs a rotation-invariant law.\n"
      "\"learnsweep check\" gives the reason for any combination that is refused.\n");
  return 0;
}

}  // namespace

Command models_command() {
  return {.name = "models",
          .summary = "List the tasks, learners, input laws, keys, observables and functions",
          .details =
              "With --json each combination has an example grid, and each refused one its reason.",
          .options = {{Option::Kind::flag, "--json", "Print JSON"}},
          .run = print_models};
}

}  // namespace learnsweep::cli
