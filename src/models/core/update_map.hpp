#pragma once

#include <memory>

#include "models/core/process.hpp"

namespace learnsweep {

/// The arguments of Flow::at_finite_size.
struct FiniteSize {
  double size;
  double side;
};

/// The theory of a rule with a linear update; null if the rule has no flow. That is the map of one
/// update's mean, for large N with batch/N, the memories' lengths and each shell's step held fixed.
/// Where the map adds nothing or costs too much, it is the flow of small steps.
std::unique_ptr<Flow> flow_of_update(const RuleProcess& process);
/// Flow::at_finite_size of that.
std::unique_ptr<Flow> flow_at_finite_size(const RuleProcess& process, FiniteSize finite);

}  // namespace learnsweep
