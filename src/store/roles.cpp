#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "store/plan.hpp"

namespace learnsweep {
namespace {

// In the order of their enumerations.
constexpr std::array kKindWords{"real", "count", "choice", "formula", "choice"};
constexpr std::array kScaleWords{"none", "task_error", "squared_distance", "overlap"};
constexpr std::array kErrorWords{"angle", "squared_distance", "error_rate"};
constexpr std::array kMethodWords{"online", "bayesian", "offline"};

std::string word_for(const auto& words, auto enumerator) {
  return words.at(static_cast<std::size_t>(enumerator));
}

std::string assignment(std::string_view role, std::string_view value) {
  return value.empty() ? "" : fmt::format(" {}={}", role, value);
}

std::string role_words(KeySpec::Kind kind, const KeyRoles& roles) {
  std::string text = word_for(kKindWords, kind);
  for (const auto& [word, holds] : std::initializer_list<std::pair<const char*, bool>>{
           {" examples", roles.examples},
           {" belief", roles.belief},
           {" difficulty", roles.difficulty},
           {" rate", roles.rate},
           {" amplitude", roles.amplitude},
           {" start_length", roles.start_length},
           {" students", roles.students},
           {" teachers", roles.teachers},
           {" leading", roles.leading},
           {" self_explaining", roles.self_explaining}}) {
    if (holds) text += word;
  }
  if (!roles.part.empty()) text += " " + roles.part;
  return text + assignment("assumes", roles.assumes) + assignment("copies", roles.copies) +
         assignment("follows", fmt::format("{}", fmt::join(roles.follows, ","))) +
         assignment("optional_on", roles.optional_on);
}

}  // namespace

void declare_roles(const Catalog& catalog, Header& plan) {
  const std::string attribute = "learnsweep_roles";
  for (const KeySpec& key : plan.keys) {
    const KeyRoles roles = key.roles.value_or(KeyRoles());
    for (const auto& [choice, text] : roles.formulas)
      plan.roles[{key.name, fmt::format("{}_formula_{}", attribute, choice)}] = text;
    if (key.roles)
      plan.roles[{key.name, attribute}] =
          role_words(key.kind, *key.roles) +
          (key.kind == KeySpec::Kind::choice && !key.variables.empty() ? " formula" : "");
  }
  for (const QuantitySpec& quantity : plan.quantities) {
    if (!quantity.roles) continue;
    plan.roles[{quantity.name, attribute}] =
        "scale=" + word_for(kScaleWords, quantity.roles->scale) +
        assignment("bound", quantity.roles->bound);
  }
  for (const Request& request : plan.layout.requests) {
    const Value* task_name = request.point.find("task");
    if (task_name == nullptr) continue;  // in a damaged file
    const auto task = std::ranges::find(catalog.tasks(), to_text(*task_name), &TaskEntry::name);
    if (task == catalog.tasks().end()) continue;
    plan.roles[{"task", attribute + "_of_" + task->name}] =
        "error=" + word_for(kErrorWords, task->error) + (task->has_teacher ? "" : " no_teacher");
    const Value* name = request.point.find("learner");
    const LearnerEntry* learner =
        name == nullptr ? nullptr : catalog.find_learner(to_text(*name), *task);
    if (learner == nullptr) continue;
    plan.roles[{"learner", fmt::format("{}_of_{}_on_{}", attribute, learner->name, task->name)}] =
        word_for(kMethodWords, learner->method);
  }
}

}  // namespace learnsweep
