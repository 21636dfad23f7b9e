#include "models/inputs/entries.hpp"

#include <algorithm>

#include "learnsweep/models/read_inputs.hpp"

namespace learnsweep {

std::unique_ptr<InputLaw> read_inputs(Keys& keys) {
  const auto& laws = keys.catalog().input_laws();
  return with_pool(keys,
                   std::ranges::find(laws, keys.choice("inputs"), &InputEntry::name)->build(keys));
}

void add_inputs_key(Catalog& catalog) {
  catalog.add(KeySpec{.name = "inputs",
                      .meaning = "distribution of the inputs",
                      .kind = KeySpec::Kind::choice,
                      .fallback = "gaussian",
                      .roles = KeyRoles{.examples = true}});
}

}  // namespace learnsweep
