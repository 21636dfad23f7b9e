#pragma once

#include <vector>

#include "runner/plan.hpp"
#include "store/precision.hpp"

// A job with a `precision` runs in rounds. After each, the points that are still short get twice
// as many replicas, in a rebuilt results file.

namespace learnsweep::runner {

/// Of the job's points that have a precision, by what is committed. Throws if that is damaged.
std::vector<Standing> standings_in(const Job& job);

bool is_doubling(const Standing& standing);

/// Gives the points that are due their new replicas, in the file and in the job, and plans those.
Plan plan_doubling(const Catalog& catalog, Job& job, std::span<const Standing> standings,
                   double memory);

}  // namespace learnsweep::runner
