#include "models/observables/entries.hpp"

namespace learnsweep {

void add_errors(Catalog& catalog) {
  const auto add = [&](const std::string& name, const char* meaning) {
    catalog.add(QuantitySpec{.name = name,
                             .meaning = meaning,
                             .record = name,
                             .roles = QuantityRoles{QuantityRoles::Scale::squared_distance}});
    catalog.add(QuantitySpec{
        "theory_" + name, "asymptote of " + name, QuantitySpec::Scope::theory, {}, name});
  };
  add("error", "squared distance from the best student");
  add("fisher_error", "squared distance from the best student, in the metric A");
  add("kl_plugin", "entropic error of the plug-in prediction");
  add("kl_predictive", "entropic error of the predictive distribution");
}

void add_vectors(Catalog& catalog) {
  using enum QuantitySpec::Scope;
  const auto add = [&](QuantitySpec spec) {
    spec.needs_full_engine = true;
    catalog.add(std::move(spec));
  };
  add({"w", "the student's weights", history, {"weight"}, "weights"});
  add({"teacher",
       "the teacher's weights, at the last recording",
       trajectory,
       {"weight"},
       "weights"});
  add({"C", "the learner's covariance", history, {"weight", "weight_2"}, "covariance"});
}

}  // namespace learnsweep
