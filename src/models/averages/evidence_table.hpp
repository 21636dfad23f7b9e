#pragma once

#include <memory>

#include "learnsweep/models/likelihood.hpp"

namespace learnsweep {

/// Whether labels are real and P(y|h) depends on y − h alone, judging by some dozens of pairs.
bool is_additive(const Likelihood& likelihood);

/// The same likelihood, with `averaged` interpolated to about 10⁻⁹ if that is expensive and
/// depends on just two numbers: the variance, and h or y − h. It is for the theory, which needs few
/// cells. Learners need speed, and have SlopeTable.
std::shared_ptr<const Likelihood> tabulated(std::shared_ptr<const Likelihood> likelihood);

}  // namespace learnsweep
