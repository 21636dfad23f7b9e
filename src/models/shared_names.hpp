#pragma once

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

/// The keys and quantities that belong to no single model.
void add_shared_keys(Catalog& catalog);
void add_shared_quantities(Catalog& catalog);

}  // namespace learnsweep
