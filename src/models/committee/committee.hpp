#pragma once

namespace learnsweep {

class Catalog;

/// Adds the task `committee`, with its learners, keys and quantities.
void add_committee(Catalog& catalog);

}  // namespace learnsweep
