#pragma once

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

/// Every change to the numbers of a released point. The Python package tells the same faults from
/// the keys, in `outdated.py`.
void add_revisions(Catalog& catalog);

}  // namespace learnsweep
