#pragma once

#include <span>
#include <string>

#include "learnsweep/store/layout.hpp"
#include "store/verification.hpp"

// What the commands say of a verification.

namespace learnsweep {

/// A sentence, and a line for each of the first damaged points.
std::string describe_damage(std::span<const Damage> damages, const Layout& layout);
/// The same, and then the remedy.
std::string damage_error(std::span<const Damage> damages, const Layout& layout);
std::string describe_older_results(const Verification& verification);

}  // namespace learnsweep
