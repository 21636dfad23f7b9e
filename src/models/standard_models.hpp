#pragma once

#include "learnsweep/models/catalog.hpp"

// Each model lives in a file of its own, and is registered by one of these.

namespace learnsweep {

void add_probit(Catalog& catalog);
void add_logistic(Catalog& catalog);
void add_linear(Catalog& catalog);
void add_axis(Catalog& catalog);
void add_walk(Catalog& catalog);

void add_gaussian_inputs(Catalog& catalog);
void add_sphere_inputs(Catalog& catalog);
void add_binary_inputs(Catalog& catalog);
void add_student_t_inputs(Catalog& catalog);
void add_mixed_inputs(Catalog& catalog);

void add_classic_rules(Catalog& catalog);
void add_sgd(Catalog& catalog);
void add_bayes(Catalog& catalog);
void add_bayes_axis(Catalog& catalog);
void add_bayes_diagonal(Catalog& catalog);
void add_bayes_scalar(Catalog& catalog);
void add_natural_gradient(Catalog& catalog);
void add_batch_learners(Catalog& catalog);

}  // namespace learnsweep
