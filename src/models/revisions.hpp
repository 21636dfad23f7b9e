#pragma once

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

/// Every change to the numbers of a released point. The Python package has the same list of faults,
/// in `outdated.py`.
void add_revisions(Catalog& catalog);

}  // namespace learnsweep
