#pragma once

#include <memory>
#include <string>

#include "models/core/process.hpp"

namespace learnsweep {

/// The flow of the overlaps in each shell. `whole` is the same rule's for isotropic inputs, and
/// gives the averages over an example. Null if that is.
std::unique_ptr<Flow> flow_over_shells(const RuleProcess& process, std::unique_ptr<Flow> whole);

/// Sentences on how far runs may be from that flow.
std::string shell_caveat(const RuleProcess& process);

}  // namespace learnsweep
