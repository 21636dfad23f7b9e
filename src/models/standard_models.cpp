#include "models/bounds/entries.hpp"
#include "models/catalog/entries.hpp"
#include "models/core/entries.hpp"
#include "models/features/entries.hpp"
#include "models/inputs/entries.hpp"
#include "models/likelihoods/entries.hpp"
#include "models/measure/condition.hpp"
#include "models/observables/entries.hpp"
#include "models/posterior/entries.hpp"
#include "models/revisions.hpp"
#include "models/rules/entries.hpp"
#include "models/targets/entries.hpp"

namespace learnsweep {
namespace {

// The order of these calls is that of the columns in listings and results files.

void add_shared_names(Catalog& catalog) {
  add_task_and_learner_keys(catalog);
  add_teacher_keys(catalog);
  add_rate_keys(catalog);
  add_start_keys(catalog);
  add_inputs_key(catalog);
  add_model_keys(catalog);
  add_prior_key(catalog);
  add_engine_key(catalog);
  add_stepping_keys(catalog);
  add_log_likelihood_key(catalog);

  add_order_parameters(catalog);
  add_best_curves(catalog);
  add_errors(catalog);
  add_vectors(catalog);
  add_condition_keys(catalog);
}

void add_models(Catalog& catalog) {
  add_probit(catalog);
  add_logistic(catalog);
  add_linear(catalog);
  add_axis(catalog);
  add_walk(catalog);

  add_gaussian_inputs(catalog);
  add_sphere_inputs(catalog);
  add_binary_inputs(catalog);
  add_student_t_inputs(catalog);
  add_mixed_inputs(catalog);

  add_classic_rules(catalog);
  add_sgd(catalog);
  add_bayes(catalog);
  add_bayes_axis(catalog);
  add_bayes_diagonal(catalog);
  add_bayes_scalar(catalog);
  add_natural_gradient(catalog);
  add_batch_learners(catalog);

  add_network_tasks(catalog);
  add_overlap_matrices(catalog);
  add_network_learner(catalog);
  add_committee_bayes(catalog);

  add_formula_rule(catalog);

  add_spectrum_keys(catalog);
  add_feature_keys(catalog);
  add_pool_keys(catalog);
  add_mixture_task(catalog);
  add_data_task(catalog);
}

}  // namespace

Catalog::Catalog() {
  add_shared_names(*this);
}

Catalog standard_catalog() {
  Catalog catalog;
  add_models(catalog);
  add_revisions(catalog);
  return catalog;
}

}  // namespace learnsweep
