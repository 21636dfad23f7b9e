#include "cli/combinations.hpp"

#include <algorithm>
#include <set>

namespace learnsweep::cli {
namespace {

constexpr int kMostRepairs = 2;

std::vector<Value> trial_values(const KeySpec& key) {
  if (key.kind == KeySpec::Kind::choice) return {key.choices.begin(), key.choices.end()};
  if (key.kind == KeySpec::Kind::count) return {2.0, 1.0};
  return {0.5, 8.0, 0.0};
}

/// `point` if it builds, or else with other values for the keys that the refusals blame.
std::optional<Point> repaired(const Catalog& catalog, const Point& point, int repairs) {
  try {
    static_cast<void>(catalog.build(point));
    return point;
  } catch (const Refusal& refusal) {
    const KeySpec* key = catalog.find_key(refusal.key);
    if (repairs == 0 || key == nullptr || point.find(key->name) != nullptr) return std::nullopt;
    for (const Value& value : trial_values(*key)) {
      if (auto found = repaired(catalog, point.with(key->name, value), repairs - 1)) return found;
    }
    return std::nullopt;
  }
}

std::vector<std::string> keys_read(const Catalog& catalog, const Point& example) {
  std::set<std::string> read;
  const auto note = [&](const Point& point) {
    const Model model = catalog.build(point);
    for (const auto& [name, value] : model.point.values()) read.insert(name);
  };
  note(example);
  std::vector<std::string> names;
  for (const KeySpec& key : catalog.keys()) {
    if (example.find(key.name) != nullptr) continue;
    for (const Value& value : trial_values(key)) {
      if (const auto varied = repaired(catalog, example.with(key.name, value), 1)) note(*varied);
    }
  }
  for (const KeySpec& key : catalog.keys()) {
    if (read.contains(key.name)) names.push_back(key.name);
  }
  return names;
}

Combination probe(const Catalog& catalog, const std::string& task, const std::string& learner) {
  Point point{{"task", task}, {"N", 20.0}};
  if (!learner.empty()) point.set("learner", learner);
  Combination combination{task, learner, repaired(catalog, point, kMostRepairs)};
  try {
    static_cast<void>(catalog.build(point));
  } catch (const Refusal& refusal) {
    combination.reason = refusal.key + ": " + refusal.problem;
  }
  if (!combination.example) return combination;
  for (const char* engine : {"reduced", "full"}) {
    if (repaired(catalog, combination.example->with("engine", engine), 0)) {
      combination.engines.emplace_back(engine);
    }
  }
  combination.keys = keys_read(catalog, *combination.example);
  return combination;
}

}  // namespace

std::vector<Combination> probe_combinations(const Catalog& catalog) {
  std::vector<Combination> combinations;
  for (const TaskEntry& task : catalog.tasks()) {
    if (task.build) {
      combinations.push_back(probe(catalog, task.name, ""));
      continue;
    }
    for (const std::string& learner : catalog.find_key("learner")->choices) {
      combinations.push_back(probe(catalog, task.name, learner));
    }
  }
  return combinations;
}

}  // namespace learnsweep::cli
