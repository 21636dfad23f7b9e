#pragma once

#include <array>
#include <span>

#include "models/update/space.hpp"

namespace learnsweep {

/// Makes a move with a mixing on one student, in a single pass. `sets` holds its memories and then
/// the student itself, and F·x is factor·input.
void mix_vectors(const Move& move, double keep, const std::array<double*, kMaxMemories + 1>& sets,
                 double factor, std::span<const double> input);

}  // namespace learnsweep
