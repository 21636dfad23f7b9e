#include "cli/combinations.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace learnsweep::cli {
namespace {

/// What the catalogue says to a point.
struct Answer final : KeySource {
  Answer(const Catalog& catalog, Point given) : point(std::move(given)) {
    try {
      resolved = catalog.build(*this).point;
    } catch (const Refusal& reason) {
      refusal = reason;
    }
  }

  [[nodiscard]] const Value* find(std::string_view key) const override {
    asked.emplace(key);
    return point.find(key);
  }

  Point point;
  Point resolved;
  std::optional<Refusal> refusal;
  mutable std::set<std::string> asked;
};

Value example_of(const KeySpec& key) {
  if (key.example) return *key.example;
  if (!key.is_numeric()) return key.choices.empty() ? "" : key.choices.front();
  const auto round = key.kind == KeySpec::Kind::count ? std::array{2.0, 1.0} : std::array{0.5, 8.0};
  const auto* inside = std::ranges::find_if(round, [&](double x) { return key.accepts(x); });
  if (inside != round.end()) return *inside;
  const double nearest = std::clamp(0.0, key.bounds.low, key.bounds.high);
  return key.accepts(nearest) ? nearest : std::min(nearest + 1, key.bounds.high);
}

/// A model declares that a key must be set by refusing its default, or its absence.
Answer with_required_keys(const Catalog& catalog, const Point& point) {
  Answer answer(catalog, point);
  const KeySpec* key = answer.refusal ? catalog.find_key(answer.refusal->key) : nullptr;
  if (key == nullptr || point.find(key->name) != nullptr) return answer;
  return with_required_keys(catalog, point.with(key->name, example_of(*key)));
}

/// The points that build and differ from `base` in one decision: a choice, or an optional key.
/// Nothing else may change which keys a model reads.
std::vector<Answer> branches(const Catalog& catalog, const Answer& base, const KeySpec& key) {
  // A choice that had to be made for the example, such as a model, could be made otherwise.
  const bool is_open =
      base.point.find(key.name) == nullptr ||
      (key.kind == KeySpec::Kind::choice && key.name != "task" && key.name != "learner");
  if (!base.asked.contains(key.name) || !is_open) return {};
  std::vector<Value> values(key.choices.begin(), key.choices.end());
  if (key.kind != KeySpec::Kind::choice && base.resolved.find(key.name) == nullptr)
    values = {example_of(key)};
  std::vector<Answer> built;
  for (const Value& value : values) {
    Answer answer = with_required_keys(catalog, base.point.with(key.name, value));
    if (!answer.refusal) built.push_back(std::move(answer));
  }
  return built;
}

std::vector<std::string> keys_read(const Catalog& catalog, const Answer& example) {
  std::set<std::string> read = example.asked;
  for (const KeySpec& key : catalog.keys()) {
    for (Answer& branch : branches(catalog, example, key)) read.merge(branch.asked);
  }
  std::vector<std::string> names;
  for (const KeySpec& key : catalog.keys()) {
    if (read.contains(key.name)) names.push_back(key.name);
  }
  return names;
}

Combination combine(const Catalog& catalog, const std::string& task, const std::string& learner) {
  const std::vector<std::string>& found =
      std::ranges::find(catalog.tasks(), task, &TaskEntry::name)->found_keys;
  Point point{{"task", task}, {"N", example_of(*catalog.find_key("N"))}};
  if (!learner.empty()) point.set("learner", learner);
  for (const std::string& name : found) {
    if (const KeySpec* key = catalog.find_key(name)) point.set(name, example_of(*key));
  }
  Combination combination{task, learner};
  Answer example(catalog, point);
  if (example.refusal) {
    combination.reason = example.refusal->key + ": " + example.refusal->problem;
    combination.blamed_key = example.refusal->key;
    const KeySpec* key = catalog.find_key(combination.blamed_key);
    const auto served = key == nullptr ? std::vector<Answer>() : branches(catalog, example, *key);
    if (served.empty()) return combination;
    example = served.front();
  }
  for (const char* engine : {"reduced", "full"}) {
    if (!Answer(catalog, example.point.with("engine", engine)).refusal) {
      combination.engines.emplace_back(engine);
    }
  }
  combination.keys = keys_read(catalog, example);
  const auto is_found = [&](const std::string& key) { return std::ranges::count(found, key) > 0; };
  std::erase_if(combination.keys, is_found);
  combination.example.emplace();
  for (const auto& [key, value] : example.point.values()) {
    if (!is_found(key)) combination.example->set(key, value);
  }
  return combination;
}

}  // namespace

std::vector<Combination> list_combinations(const Catalog& catalog) {
  std::vector<Combination> combinations;
  for (const TaskEntry& task : catalog.tasks()) {
    if (task.build) {
      combinations.push_back(combine(catalog, task.name, ""));
      continue;
    }
    for (const std::string& learner : catalog.find_key("learner")->choices) {
      combinations.push_back(combine(catalog, task.name, learner));
    }
  }
  return combinations;
}

}  // namespace learnsweep::cli
