#include "models/features/entries.hpp"

namespace learnsweep {

void add_feature_keys(Catalog& catalog) {
  catalog.add(KeySpec{
      .name = "latent_size",
      .meaning =
          "number of components of the task's own input, of which the student sees N features",
      .kind = KeySpec::Kind::count,
      .bounds = {.low = 2, .high = 1e12},
      .fallback_note = "none",
      .example = 10.0,
      .roles = KeyRoles{.examples = true, .difficulty = true}});
  catalog.add(KeySpec{.name = "feature_map",
                      .meaning = "the function that makes a feature of each random projection",
                      .kind = KeySpec::Kind::choice,
                      .fallback = "linear",
                      .choices = {"linear", "erf", "relu", "tanh"},
                      .roles = KeyRoles{.examples = true, .difficulty = true},
                      .variables = {"u"}});
  catalog.add(QuantitySpec{.name = "feature_matrix",
                           .meaning = "the matrix F that makes the features",
                           .scope = QuantitySpec::Scope::trajectory,
                           .axes = {"feature", "latent"},
                           .record = "features",
                           .needs_full_engine = true});
}

}  // namespace learnsweep
