#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "learnsweep/sweep/sweep.hpp"
#include "store/header.hpp"

// What the analysis needs to know of a point, and only an evaluation of its formulas can tell.
// docs/results-file.md describes the JSON.

namespace learnsweep {

/// By point. An older file has them only in its sweep, and an InputError says if that is
/// unreadable.
std::vector<KeyFormulas> stored_formulas(const Catalog& catalog, const Header& header);

/// Sets `plan.facts`, from the roles of its keys. `formulas` are by point.
void state_facts(const Catalog& catalog, Header& plan, const std::vector<KeyFormulas>& formulas);

/// Each point that has a derived key, and the same with formulas in place of their numbers.
std::map<Point, Point> points_as_written(const Catalog& catalog, const std::filesystem::path& path);

}  // namespace learnsweep
