#pragma once

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

void add_probit(Catalog& catalog);
void add_logistic(Catalog& catalog);
std::unique_ptr<Likelihood> make_logistic(double noise, double flip);
void add_linear(Catalog& catalog);
void add_axis(Catalog& catalog);

bool is_logistic(const Likelihood& likelihood);

}  // namespace learnsweep
