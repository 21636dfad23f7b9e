#pragma once

#include <string>
#include <vector>

#include "learnsweep/sweep/sweep.hpp"
#include "store/header.hpp"

namespace learnsweep {

/// The header, without offsets or packings, of a file that holds all of `old` (which may be null)
/// and of the sweep. Throws an InputError if the two are at odds. `warnings` gets what the file
/// cannot honour.
Header plan_file(const Catalog& catalog, const Sweep& sweep, bool keep_state, const Header* old,
                 std::vector<std::string>* warnings = nullptr);

/// Sets `plan.roles`. Each attribute is a list of words, such as "belief assumes=noise". There is
/// one for each key, observable, task and learner, so that a rebuilt file keeps those of models
/// that this catalogue lacks.
void declare_roles(const Catalog& catalog, Header& plan);

/// For each of the sweep's requests, its points in a file that was planned for it: one, unless an
/// older file holds points that differ only by rounding.
std::vector<std::vector<std::size_t>> matching_points(const Catalog& catalog, const Layout& layout,
                                                      const Sweep& sweep);

/// Whether the plan has room for anything that the old file has not, or another precision.
bool outgrows(const Header& plan, const Header& old);

/// The size of the file once it is packed, in a type that no sweep overflows.
double planned_bytes(const Header& plan);

}  // namespace learnsweep
