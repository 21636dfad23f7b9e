#include "models/shared_names.hpp"

namespace learnsweep {

void add_shared_keys(Catalog& catalog) {
  using enum KeySpec::Kind;
  constexpr Bounds kFlip{.low = 0, .high = 0.5};
  // Far enough from overflow that squares and products of keys stay finite.
  constexpr Bounds kSize{.low = 0, .high = 1e30};
  constexpr Bounds kPositiveSize{.low = 0, .high = 1e30, .excludes_low = true};
  const std::vector<KeySpec> keys{
      {"task", "what is to be learnt", choice},
      {.name = "learner",
       .meaning = "the learning rule",
       .kind = choice,
       .fallback_note = "required, unless the task has no learner"},
      {"N", "number of input components", count, {}, {.low = 2, .high = 1e15}},
      {"noise", "size of the noise on the teacher's field", real, 0.0, kSize},
      {"flip", "probability that a label is inverted", real, 0.0, kFlip},
      {"eta", "learning rate", real, 1.0, kSize},
      {"eta_decay", "the rate is eta / (1 + alpha/eta_time)^eta_decay", real, 0.0, kSize},
      {"eta_time", "time at which the rate begins to fall", real, 1.0, kPositiveSize},
      {"weight_decay", "each step takes rate * weight_decay / N of the weights away", real, 0.0,
       kSize},
      {.name = "start",
       .meaning = "exact: overlaps q0 and r0; random: length sqrt(q0) in a uniform direction",
       .kind = choice,
       .fallback = "exact",
       .choices = {"exact", "random"},
       .matrices = {"Q", "R"},
       .fallback_note = "exact; random for committee"},
      {.name = "q0",
       .meaning = "squared length of the student at the start",
       .fallback = 1.0,
       .bounds = kSize,
       .fallback_note = "1; 0 for walk and for learners with a prior"},
      {"r0", "overlap with the teacher at the start", real, 0.0},
      {"inputs", "distribution of the inputs", choice, "gaussian"},
      {.name = "model",
       .meaning = "the likelihood that the student assumes",
       .kind = choice,
       .fallback_note = "the task"},
      {.name = "model_noise",
       .meaning = "the noise that the student assumes",
       .bounds = kSize,
       .fallback_note = "noise"},
      {.name = "model_flip",
       .meaning = "the flip rate that the student assumes",
       .bounds = kFlip,
       .fallback_note = "flip"},
      {"prior_variance", "N times the prior's variance of each weight", real, 1.0, kPositiveSize},
      {.name = "engine",
       .meaning = "auto is reduced where that is exact, and otherwise full",
       .kind = choice,
       .fallback = "auto",
       .choices = {"auto", "full", "reduced"}},
  };
  for (const KeySpec& key : keys) catalog.add(key);
}

void add_shared_quantities(Catalog& catalog) {
  using enum QuantitySpec::Scope;
  const std::vector<QuantitySpec> order_parameters{
      {.name = "q", .meaning = "squared length of the student", .always = true},
      {.name = "r", .meaning = "overlap of student and teacher", .always = true},
      {.name = "eg", .meaning = "generalisation error", .always = true},
      {.name = "c", .meaning = "trace of the learner's covariance"},
  };
  for (const QuantitySpec& spec : order_parameters) {
    catalog.add(spec);
    catalog.add(QuantitySpec{.name = "theory_" + spec.name,
                             .meaning = spec.meaning + ", for infinite N",
                             .scope = theory,
                             .always = spec.always});
  }
  for (const std::string name : {"q", "r", "eg"}) {
    catalog.add(QuantitySpec{.name = "theory_var_" + name,
                             .meaning = "N times the variance of " + name + ", for infinite N",
                             .scope = theory,
                             .always = true});
  }
  catalog.add(QuantitySpec{.name = "theory_eg_online",
                           .meaning = "eg of the best on-line rule",
                           .scope = theory,
                           .always = true});
  catalog.add(QuantitySpec{.name = "theory_eg_batch",
                           .meaning = "eg of the off-line Bayes estimate",
                           .scope = theory,
                           .always = true});

  const std::vector<QuantitySpec> errors{
      {"error", "squared distance from the best student"},
      {"fisher_error", "squared distance from the best student, in the metric A"},
      {"kl_plugin", "entropic error of the plug-in prediction"},
      {"kl_predictive", "entropic error of the predictive distribution"},
  };
  for (const QuantitySpec& spec : errors) {
    catalog.add(QuantitySpec{spec.name, spec.meaning, history, {}, spec.name});
    catalog.add(
        QuantitySpec{"theory_" + spec.name, "asymptote of " + spec.name, theory, {}, spec.name});
  }

  const std::vector<QuantitySpec> vectors{
      {"w", "the student's weights", history, {"weight"}, "weights"},
      {"teacher", "the teacher's weights", trajectory, {"weight"}, "weights"},
      {"C", "the learner's covariance", history, {"weight", "weight_2"}, "covariance"},
  };
  for (QuantitySpec spec : vectors) {
    spec.needs_full_engine = true;
    catalog.add(spec);
  }
}

}  // namespace learnsweep
