#pragma once

#include <optional>
#include <string>

#include "runner/plan.hpp"

namespace learnsweep::runner {

/// Gives the points that are about to be computed their algorithm revisions. Returns a warning if
/// the file holds results that this build would compute differently.
std::optional<std::string> settle_revisions(const Catalog& catalog, ResultsFile& file,
                                            const Plan& plan);

}  // namespace learnsweep::runner
