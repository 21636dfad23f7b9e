#include "models/core/entries.hpp"

#include "models/catalog/entries.hpp"
#include "models/update/optimiser.hpp"

namespace learnsweep {

void add_rate_keys(Catalog& catalog) {
  const auto add = [&](const char* name, const char* meaning, double fallback, Bounds bounds,
                       const KeyRoles& roles = {}) {
    catalog.add(KeySpec{
        .name = name, .meaning = meaning, .fallback = fallback, .bounds = bounds, .roles = roles});
  };
  add("eta", "learning rate", 1, kMagnitude, {.rate = true, .leading = true});
  add("eta_decay", "the rate is eta / (1 + alpha/eta_time)^eta_decay", 0, kMagnitude);
  add("eta_time", "time at which the rate begins to fall", 1, kPositiveMagnitude);
  add("weight_decay", "each step takes rate * weight_decay / N of the weights away", 0, kMagnitude);
}

void add_stepping_keys(Catalog& catalog) {
  catalog.add(KeySpec{.name = "batch",
                      .meaning = "examples whose forces are summed for one update",
                      .kind = KeySpec::Kind::count,
                      .fallback = 1.0,
                      .bounds = {.low = 1, .high = 1e15}});
  catalog.add(KeySpec{.name = "momentum",
                      .meaning = "the part of each update that the next one repeats",
                      .fallback = 0.0,
                      .bounds = {.low = 0, .high = 0.999999999999},
                      .fallback_note = "0; 0.9 for adam",
                      .roles = KeyRoles{.follows = {"optimiser"}, .part = "momentum"}});
  catalog.add(KeySpec{.name = "optimiser",
                      .meaning = "what each weight makes of its sum g of the forces",
                      .kind = KeySpec::Kind::choice,
                      .fallback = "sgd",
                      .choices = {"sgd", "nesterov", "sign", "adam"},
                      .roles = KeyRoles{.part = "optimiser", .formulas = Optimiser::named()},
                      .variables = {"g", "w", "t", "alpha"},
                      .has_local_variables = true,
                      .has_memories = true,
                      .alias = "optimizer"});
  catalog.add(KeySpec{.name = "adam_beta2",
                      .meaning = "the part of its mean of g^2 that adam keeps at each update",
                      .fallback = 0.999,
                      .bounds = {.low = 0, .high = 0.999999999999}});
  catalog.add(KeySpec{.name = "adam_epsilon",
                      .meaning = "what adam adds to the root of that mean",
                      .fallback = 1e-8,
                      .bounds = kMagnitude});
  catalog.add(KeySpec{.name = "averaging",
                      .meaning = "the share of each update in the averaged weights, which are the "
                                 "ones measured",
                      .kind = KeySpec::Kind::choice,
                      .fallback = "none",
                      .choices = {"none"},
                      .roles = KeyRoles{.part = "averaging"},
                      .variables = {"t", "alpha"},
                      .has_local_variables = true});
  catalog.add(KeySpec{.name = "constraint",
                      .meaning = "how each student is kept at its first length",
                      .kind = KeySpec::Kind::choice,
                      .fallback = "none",
                      .choices = {"none", "projected", "spherical"}});
  catalog.add(KeySpec{.name = "schedule",
                      .meaning = "a factor on the learning rate",
                      .kind = KeySpec::Kind::formula,
                      .fallback = "1",
                      .roles = KeyRoles{.part = "rate_factor"},
                      .variables = {"alpha"}});
}

void add_start_keys(Catalog& catalog) {
  const KeyRoles roles{.start_length = true, .follows = {"task", "learner"}};
  catalog.add(KeySpec{
      .name = "start",
      .meaning = "exact: overlaps q0 and r0; random: length sqrt(q0) in a uniform direction",
      .kind = KeySpec::Kind::choice,
      .fallback = "exact",
      .choices = {"exact", "random"},
      .matrices = {"Q", "R"},
      .fallback_note =
          "exact on a task with one field, unless the student is wide; otherwise random",
      .roles = roles});
  catalog.add(KeySpec{.name = "q0",
                      .meaning = "squared length of the student at the start",
                      .fallback = 1.0,
                      .bounds = kMagnitude,
                      .fallback_note = "1; 0 for walk and for learners with a prior",
                      .example = 0.5,
                      .roles = roles});
  catalog.add(KeySpec{"r0", "overlap with the teacher at the start", KeySpec::Kind::real, 0.0});
}

void add_order_parameters(Catalog& catalog) {
  using enum QuantityRoles::Scale;
  constexpr auto kTheory = QuantitySpec::Scope::theory;
  const auto add = [&](const std::string& name, const std::string& meaning, bool always,
                       const QuantityRoles& roles = {}) {
    catalog.add(QuantitySpec{.name = name, .meaning = meaning, .always = always, .roles = roles});
    catalog.add(
        QuantitySpec{"theory_" + name, meaning + ", for infinite N", kTheory, {}, "", always});
  };
  add("q", "squared length of the student", true);
  add("r", "overlap of student and teacher", true, {overlap});
  add("eg", "generalisation error", true, {task_error, "theory_eg_batch"});
  add("eg_sign", "error rate of the answer's sign", false);
  add("c", "trace of the learner's covariance", false);
  for (const std::string name : {"q", "r", "eg"}) {
    catalog.add(QuantitySpec{.name = "theory_var_" + name,
                             .meaning = "N times the variance of " + name + ", for infinite N",
                             .scope = kTheory,
                             .always = true});
  }
}

void add_overlap_matrices(Catalog& catalog) {
  using enum QuantitySpec::Scope;
  const auto add = [&](QuantitySpec spec) {
    catalog.add(spec);
    spec.meaning = "the flow's " + spec.name;
    spec.name = "theory_" + spec.name;
    spec.scope = theory;
    catalog.add(std::move(spec));
  };
  add({.name = "Q",
       .meaning = "overlaps between the student's units",
       .axes = {"unit", "unit_2"},
       .record = "Q",
       .unasked_extent = 64});
  add({"R",
       "overlaps of the student's units with the teacher's",
       history,
       {"unit", "teacher_unit"}});
  add({"v", "output weights", history, {"unit"}});
  add({"v_class", "output weights for each class", history, {"unit", "class"}});
  add({"biases", "biases of the student's units", history, {"unit"}});
}

}  // namespace learnsweep
