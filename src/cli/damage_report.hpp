#pragma once

#include <string>

#include "learnsweep/store/layout.hpp"
#include "store/verification.hpp"

// What `status --verify` and `rerun --verify` say.

namespace learnsweep::cli {

/// A sentence, and a line for each of the first damaged points.
std::string describe_damage(const Verification& verification, const Layout& layout);
std::string describe_older_results(const Verification& verification);

}  // namespace learnsweep::cli
