#pragma once

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

void add_prior_key(Catalog& catalog);
void add_bayes(Catalog& catalog);
void add_bayes_axis(Catalog& catalog);
void add_bayes_diagonal(Catalog& catalog);
void add_natural_gradient(Catalog& catalog);
void add_batch_learners(Catalog& catalog);
void add_committee_bayes(Catalog& catalog);

}  // namespace learnsweep
