#include "models/bounds/entries.hpp"

namespace learnsweep {

void add_best_curves(Catalog& catalog) {
  for (const auto& [name, meaning] :
       {std::pair{"theory_eg_online", "eg of the best on-line rule with one vector"},
        std::pair{"theory_eg_batch", "eg of the off-line Bayes estimate"}}) {
    catalog.add(QuantitySpec{
        .name = name, .meaning = meaning, .scope = QuantitySpec::Scope::theory, .always = true});
  }
}

}  // namespace learnsweep
