#include "sweep/advice.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "text/phrases.hpp"

namespace learnsweep::sweep_file {
namespace {

std::string all_named(const std::set<std::string>& names) {
  return listed(std::vector(names.begin(), names.end()), "and");
}

}  // namespace

void Advice::note(const Model& model, bool automatic) {
  ++points_;
  const std::string& task = model.point.text("task");
  const Value* learner = model.point.find("learner");
  if (automatic && learner != nullptr) {
    LearnersByEngine& learners = learners_[task + " " + model.process->inputs().identity()];
    (model.engine == Engine::full ? learners.full : learners.reduced).insert(to_text(*learner));
  }
  if (const Value* inputs = model.point.find("inputs")) {
    const auto is_shaped = [&](const char* key) { return model.point.find(key) != nullptr; };
    has_spectrum_ |=
        is_shaped("spectrum") || is_shaped("teacher_spectrum") || is_shaped("shells") ||
        (is_shaped("teacher_components") && model.point.text("teacher_components") != "random");
    if (*inputs != Value("gaussian")) other_inputs_.insert(to_text(*inputs));
  }
  for (const std::string& name : record_) {
    if (std::ranges::none_of(catalog_.quantities(), [&](const QuantitySpec& quantity) {
          return quantity.record == name && quantity.scope != QuantitySpec::Scope::theory &&
                 model.process->provides(quantity.name);
        })) {
      Lack& lack = lacking_[name];
      if (lack.points == 0) lack.example = model.point.describe();
      ++lack.points;
    }
  }
}

void Advice::note_unset(const Point& point, const std::string& key) {
  if (const Value* value = point.find(key)) defaults_for_none_.emplace(key, *value);
}

std::vector<std::string> Advice::warnings() const {
  std::vector<std::string> warnings;
  for (const auto& [setting, learners] : learners_) {
    if (learners.full.empty() || learners.reduced.empty() || learners.full == learners.reduced) {
      continue;
    }
    warnings.push_back(fmt::format(
        "engine: auto puts {} on the reduced engine and {} on the full one, so they see different "
        "examples. To pair them, set \"engine: full\".",
        all_named(learners.reduced), all_named(learners.full)));
    break;
  }
  if (has_spectrum_ && !other_inputs_.empty()) {
    warnings.push_back(
        fmt::format("spectra and shells apply only to gaussian inputs, and so does "
                    "teacher_components. With {} inputs, all components have the "
                    "same variance, and the teacher is random.",
                    all_named(other_inputs_)));
  }
  for (const auto& [name, lack] : lacking_) {
    warnings.push_back(fmt::format(
        "record: {} is not defined for {} of this grid's {}, and will be NaN there, as at {}.",
        name, lack.points, counted(points_, "point"), lack.example));
  }
  for (const auto& [key, value] : defaults_for_none_) {
    warnings.push_back(fmt::format("{}: none leaves the key at the model's default, such as {}.",
                                   key, to_text(value)));
  }
  return warnings;
}

}  // namespace learnsweep::sweep_file
