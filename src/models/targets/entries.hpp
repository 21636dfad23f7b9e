#pragma once

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

/// N, noise and flip.
void add_teacher_keys(Catalog& catalog);
/// What the student assumes of the teacher.
void add_model_keys(Catalog& catalog);
void add_log_likelihood_key(Catalog& catalog);
/// The tasks committee, formula and argmax, and the keys that shape their students.
void add_network_tasks(Catalog& catalog);

}  // namespace learnsweep
