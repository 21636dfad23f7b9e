#include "store/facts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <stdexcept>
#include <tuple>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "formula/tokens.hpp"
#include "models/catalog/matrices.hpp"
#include "store/plan.hpp"
#include "store/symmetry.hpp"
#include "sweep/for_theory.hpp"

namespace learnsweep {
namespace {

using nlohmann::json;

/// All that a point's facts depend on, so that the many points which share it are examined once.
struct Recipe {
  Point parts;    ///< by role, with named choices replaced by their formulas
  Point numbers;  ///< the keys that those name
  double last_time = 0;

  bool operator<(const Recipe& other) const {
    return std::tie(last_time, parts, numbers) <
           std::tie(other.last_time, other.parts, other.numbers);
  }
  [[nodiscard]] bool has(std::string_view part) const { return parts.find(part) != nullptr; }
  [[nodiscard]] std::string text(std::string_view part, const std::string& fallback) const {
    return has(part) ? to_text(*parts.find(part)) : fallback;
  }

  formula::Id lowered(const std::string& text, formula::Graph& graph,
                      const std::map<std::string, formula::Id>& variables) const {
    const auto resolve = [&](const formula::Syntax& name) {
      const auto* number = std::get_if<double>(numbers.find(name.text));
      return number != nullptr ? graph.constant(*number) : variables.at(name.text);
    };
    return formula::lower(formula::parse(text), graph, {resolve});
  }
};

UnitAndLabel network_of(const Recipe& recipe) {
  UnitAndLabel network{.orthogonal = recipe.text("teacher_overlap", "0") == "0",
                       .additive = !recipe.has("target"),
                       .last_time = recipe.last_time};
  formula::Graph& graph = network.graph;
  const std::string unit = recipe.text("student_activation", "u");
  network.unit = recipe.lowered(unit, graph, {{"u", graph.variable(0)}});
  network.label = graph.constant(0);
  const std::size_t count = std::stoul(recipe.text("teachers", "1"));
  network.orthogonal |= count == 1;
  std::map<std::string, formula::Id> fields{{"b", graph.variable(0)},
                                            {"alpha", graph.variable(count)}};
  for (std::size_t m = 0; m < count; ++m) {
    const auto by_unit = [&](std::string_view part, const char* fallback = "1") {
      const formula::Id number = graph.constant(static_cast<double>(m + 1));
      return graph.evaluate(recipe.lowered(recipe.text(part, fallback), graph, {{"unit", number}}),
                            {});
    };
    fields[fmt::format("b{}", m + 1)] = graph.variable(m);
    network.lengths.push_back(by_unit("teacher_lengths"));
    const formula::Id field = graph.add(graph.scaled(network.lengths[m], graph.variable(m)),
                                        graph.constant(by_unit("teacher_bias", "0")));
    const formula::Id output =
        recipe.lowered(recipe.text("teacher_activation", unit), graph, {{"u", field}});
    network.label = graph.add(network.label, graph.scaled(by_unit("teacher_weights"), output));
  }
  if (!network.additive) network.label = recipe.lowered(recipe.text("target", ""), graph, fields);
  return network;
}

json network_facts(const Recipe& recipe) {
  json facts;
  try {
    const UnitAndLabel network = network_of(recipe);
    facts["lengths"] = network.lengths;
    const auto [mirrored, odd, even, parity, alike, obstacle] = symmetry_of(network);
    facts.update({{"mirrored", mirrored},
                  {"odd", odd},
                  {"even", even},
                  {"parity", parity},
                  {"alike", alike && !is_matrix(recipe.text("teacher_overlap", "0"))},
                  {"obstacle", obstacle}});
  } catch (const std::domain_error& error) {
    facts["obstacle"] = error.what();
  }
  return facts;
}

/// Times that are a factor of 4 apart, and the schedule's mean size up to each.
json schedule_facts(const Recipe& recipe) {
  constexpr int kSamples = 64;
  formula::Graph graph;
  const formula::Id root =
      recipe.lowered(recipe.text("rate_factor", "1"), graph, {{"alpha", graph.variable(0)}});
  json facts;
  for (int power = -10; power <= 0; power += 2) {
    const double end = std::ldexp(recipe.last_time, power);
    double sum = 0;
    for (int i = 1; i <= kSamples; ++i)
      sum += std::fmax(std::abs(graph.evaluate(root, std::array{end * i / kSamples})), 0);
    facts["alpha"].push_back(end);
    facts["mean"].push_back(sum / kSamples);
  }
  return facts;
}

class FactFinder {
 public:
  FactFinder(const Catalog& catalog, const Header& plan)
      : catalog_(catalog), times_(plan.layout.protocol.alpha) {
    for (const KeySpec& key : plan.keys) {
      if (!key.roles) continue;
      const std::string part = key.roles->teachers ? "teachers" : key.roles->part;
      if (part == "target" || part == "student_activation" || part == "rate_factor" ||
          part.starts_with("teacher"))
        holders_.emplace_back(part, &key);
    }
  }

  const json& of(const Request& request) {
    const auto [known, is_new] = facts_.try_emplace(recipe_of(request), json::object());
    auto& [recipe, facts] = *known;
    if (!is_new) return facts;
    try {
      if (recipe.text("rate_factor", "1") != "1") facts["schedule"] = schedule_facts(recipe);
      if (recipe.has("target") || recipe.has("student_activation"))
        facts["symmetry"] = network_facts(recipe);
    } catch (const std::exception&) {
      // A user's model may give a key's text a meaning of its own. The analysis then declines.
      return facts;
    }
    return facts;
  }

 private:
  Recipe recipe_of(const Request& request) {
    Recipe recipe{.last_time = std::min(request.alpha_max, times_.back())};
    for (const auto& [part, key] : holders_) {
      const Value* value = request.point.find(key->name);
      if (value == nullptr) continue;
      const auto* text = std::get_if<std::string>(value);
      if (is_matrix(*value)) {
        const Matrices matrices = matrices_in(*text);
        const auto common =
            matrices.empty() ? std::nullopt : common_off_diagonal(matrices[0].second);
        recipe.parts.set(part, common ? Value(*common) : *value);
        continue;
      }
      recipe.parts.set(part, text != nullptr ? formula_for(*text) : *value);
      if (text == nullptr) continue;
      for (const std::string& name : names_in(*text)) {
        if (const Value* number = request.point.find(name)) recipe.numbers.set(name, *number);
      }
    }
    // A likelihood's teacher is one unit, whatever the student's are.
    if (const LikelihoodEntry* task = catalog_.find_likelihood(request.point.text("task"));
        task != nullptr && recipe.has("student_activation"))
      recipe.parts.set("teacher_activation", task->classifies ? "sign(u)" : "u");
    return recipe;
  }

  /// Keys share their names: `teacher_activation` has those of `activation`.
  [[nodiscard]] Value formula_for(const std::string& choice) const {
    for (const auto& [part, key] : holders_) {
      if (key->roles && key->roles->formulas.contains(choice))
        return key->roles->formulas.at(choice);
    }
    return choice;
  }

  const std::vector<std::string>& names_in(const std::string& text) {
    const auto [known, is_new] = names_.try_emplace(text);
    if (is_new) std::ranges::copy(formula::words_in(text), std::back_inserter(known->second));
    return known->second;
  }

  const Catalog& catalog_;
  const std::vector<double>& times_;
  std::vector<std::pair<std::string, const KeySpec*>> holders_;  ///< by part
  std::map<std::string, std::vector<std::string>> names_;
  std::map<Recipe, json> facts_;
};

/// Its data files are sought where the sweep file was, and then beside the results.
Sweep stored_sweep(const Catalog& catalog, const Header& header) {
  const auto parsed_in = [&](const std::filesystem::path& folder) {
    return parse_sweep_for_theory(catalog, header.sweep_text, (folder / "sweep").string());
  };
  try {
    return parsed_in(header.layout.protocol.data_folder);
  } catch (const InputError&) {
    return parsed_in(header.layout.path.parent_path());
  }
}

}  // namespace

std::vector<KeyFormulas> stored_formulas(const Catalog& catalog, const Header& header) {
  const Layout& layout = header.layout;
  std::vector<KeyFormulas> formulas(layout.requests.size());
  if (layout.protocol.derived_keys.empty()) return formulas;
  try {
    for (std::size_t point = 0; point < header.facts.size(); ++point)
      formulas[point] = json::parse(header.facts[point]).value("formulas", KeyFormulas());
    if (!header.facts.empty()) return formulas;
    const Sweep sweep = stored_sweep(catalog, header);
    const auto points = matching_points(catalog, layout, sweep);
    for (std::size_t i = 0; i < points.size(); ++i) formulas[points[i][0]] = sweep.formulas[i];
  } catch (const std::exception& error) {
    throw InputError(fmt::format("cannot find the formulas behind the keys of {}: {}",
                                 layout.path.string(), error.what()));
  }
  return formulas;
}

void state_facts(const Catalog& catalog, Header& plan, const std::vector<KeyFormulas>& formulas) {
  FactFinder finder(catalog, plan);
  plan.facts.resize(plan.layout.requests.size());
  for (std::size_t point = 0; point < plan.facts.size(); ++point) {
    // An old point that the sweep does not name may be of a model that this program lacks.
    if (plan.needs[point] == nullptr && !plan.facts[point].empty()) continue;
    json facts = finder.of(plan.layout.requests[point]);
    if (!formulas[point].empty()) facts["formulas"] = formulas[point];
    plan.facts[point] = facts.dump();
  }
}

std::map<Point, Point> points_as_written(const Catalog& catalog,
                                         const std::filesystem::path& path) {
  const Header header = read_header(open_results(path), path);
  const std::vector<KeyFormulas> formulas = stored_formulas(catalog, header);
  std::map<Point, Point> written;
  for (std::size_t point = 0; point < formulas.size(); ++point) {
    const Point& keys = header.layout.requests[point].point;
    for (const auto& [name, text] : formulas[point]) {
      Point& spelt = written.try_emplace(keys, keys).first->second;
      spelt.set(name, text);
      for (const KeySpec& key : catalog.keys()) {
        const Value* value = key.roles && key.roles->copies == name ? keys.find(key.name) : nullptr;
        if (value != nullptr && keys.with(name, *value) == keys) spelt.set(key.name, text);
      }
    }
  }
  return written;
}

}  // namespace learnsweep
