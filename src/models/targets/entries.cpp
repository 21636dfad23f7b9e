#include "models/targets/entries.hpp"

#include "models/units/unit_function.hpp"

#include "models/catalog/entries.hpp"
#include "models/core/target.hpp"
#include "models/data/data_set.hpp"
#include "models/inputs/entries.hpp"

namespace learnsweep {

constexpr Bounds kFlipRates{.low = 0, .high = 0.5};

void add_teacher_keys(Catalog& catalog) {
  catalog.add(KeySpec{.name = "N",
                      .meaning = "number of input components",
                      .kind = KeySpec::Kind::count,
                      .bounds = {.low = 2, .high = 1e15},
                      .example = 20.0,
                      .roles = KeyRoles{.examples = true}});
  catalog.add(KeySpec{
      .name = "noise",
      .meaning = "size of the noise on the teacher's field",
      .fallback = 0.0,
      .bounds = kMagnitude,
      .example = 0.5,
      .roles = KeyRoles{.examples = true, .difficulty = true, .amplitude = true, .leading = true}});
  catalog.add(KeySpec{.name = "flip",
                      .meaning = "probability that a label is inverted",
                      .fallback = 0.0,
                      .bounds = kFlipRates,
                      .roles = KeyRoles{.examples = true, .difficulty = true}});
  catalog.add(
      KeySpec{.name = "teacher_drift",
              .meaning = "the teacher's overlap with its start is exp(-teacher_drift alpha)",
              .fallback = 0.0,
              .bounds = kMagnitude,
              .example = 0.01,
              .roles = KeyRoles{.examples = true, .difficulty = true, .part = "drift"}});
}

void add_model_keys(Catalog& catalog) {
  catalog.add(KeySpec{.name = "model",
                      .meaning = "the likelihood that the student assumes",
                      .kind = KeySpec::Kind::choice,
                      .choices = {"formula"},
                      .fallback_note = "the task",
                      .roles = KeyRoles{.belief = true, .assumes = "task", .follows = {"task"}}});
  const auto add = [&](const char* name, const char* truth, const char* meaning, Bounds bounds) {
    catalog.add(KeySpec{.name = name,
                        .meaning = meaning,
                        .bounds = bounds,
                        .fallback_note = truth,
                        .roles = KeyRoles{.belief = true, .assumes = truth, .copies = truth}});
  };
  add("model_noise", "noise", "the noise that the student assumes", kMagnitude);
  add("model_flip", "flip", "the flip rate that the student assumes", kFlipRates);
  add("model_drift", "teacher_drift", "the drift that a Bayesian learner assumes, and so forgets",
      kMagnitude);
}

void add_log_likelihood_key(Catalog& catalog) {
  catalog.add(KeySpec{.name = "log_likelihood",
                      .meaning = "ln P(y|h), for the model formula",
                      .kind = KeySpec::Kind::formula,
                      .example = "-(y - h)^2/2",
                      .roles = KeyRoles{.belief = true},
                      .variables = {"h", "y"}});
}

void add_network_tasks(Catalog& catalog) {
  const auto add = [&](const char* name, const char* meaning, double most, const KeyRoles& roles) {
    catalog.add(KeySpec{.name = name,
                        .meaning = meaning,
                        .kind = KeySpec::Kind::count,
                        .fallback = 2.0,
                        .bounds = {.low = 1, .high = most},
                        .roles = roles});
  };
  add("K", "hidden units of a network", 10'000,
      {.examples = true, .students = true, .assumes = "M"});
  add("M", "a committee's teacher units, the fields of a target, or the classes", kMaxClasses,
      {.examples = true, .teachers = true});
  const std::vector<std::string> activations{"erf", "relu", "linear", "tanh"};
  catalog.add(KeySpec{
      .name = "activation",
      .meaning = "the student's hidden units: erf(u/sqrt(2)), max(u, 0), u, tanh(u) or a formula",
      .kind = KeySpec::Kind::choice,
      .fallback = "erf",
      .choices = activations,
      .roles = KeyRoles{.examples = true,
                        .self_explaining = true,
                        .part = "student_activation",
                        .formulas = UnitFunction::named_formulas()},
      .variables = {"u"}});
  catalog.add(KeySpec{.name = "teacher_activation",
                      .meaning = "the hidden units of a committee's teacher",
                      .kind = KeySpec::Kind::choice,
                      .choices = activations,
                      .fallback_note = "activation",
                      .roles = KeyRoles{.copies = "activation", .part = "teacher_activation"},
                      .variables = {"u"}});
  const auto by_unit = [&](const char* name, const char* meaning,
                           const std::vector<std::string>& variables, const char* fallback = "1") {
    catalog.add(KeySpec{.name = name,
                        .meaning = meaning,
                        .kind = KeySpec::Kind::formula,
                        .fallback = fallback,
                        .roles = KeyRoles{.part = name},
                        .variables = variables});
  };
  by_unit("teacher_weights", "the output weight of each teacher unit", {"unit"});
  by_unit("teacher_lengths", "the length of each teacher unit", {"unit"});
  catalog.add(KeySpec{.name = "teacher_overlap",
                      .meaning = "the cosine between any two teacher units, or those of all pairs",
                      .fallback = 0.0,
                      .bounds = {.low = -1, .high = 1},
                      .roles = KeyRoles{.part = "teacher_overlap"},
                      .may_be_matrix = true});
  by_unit("output_weights", "each student unit's v at the start; z is a standard normal number",
          {kOutputVariables.begin(), kOutputVariables.end()});
  by_unit("teacher_bias", "what is added to the field of each teacher unit", {"unit"}, "0");
  by_unit("student_bias", "each student unit's bias at the start; z is a standard normal number",
          {"unit", "z"}, "0");
  catalog.add(KeySpec{.name = "target",
                      .meaning = "the noiseless label of the task formula",
                      .kind = KeySpec::Kind::formula,
                      .example = "sign(b)",
                      .roles = KeyRoles{.examples = true, .difficulty = true, .part = "target"},
                      .variables = {"b", "b1", "alpha"}});
  catalog.add(
      TaskEntry{.name = "formula",
                .summary = "y is the formula in the key target, of up to 32 fields, plus noise",
                .kind = "formula",
                .error = TaskEntry::Error::squared_distance,
                .borrowed_kinds = {"regression", "classification"}});
  catalog.add(
      TaskEntry{.name = "committee",
                .summary = "soft committee machine: y = sum of g(b) over M units, plus noise",
                .kind = "committee",
                .error = TaskEntry::Error::squared_distance,
                .borrowed_kinds = {"regression", "classification"}});
  catalog.add(TaskEntry{.name = "argmax",
                        .summary = "the class is that of the highest of M fields, each plus noise",
                        .kind = "argmax",
                        .error = TaskEntry::Error::error_rate,
                        .borrowed_kinds = {kSeveralClasses},
                        .kind_of = [](Keys& /*keys*/) -> std::string { return kSeveralClasses; }});
}

}  // namespace learnsweep
