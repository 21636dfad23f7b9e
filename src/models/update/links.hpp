#pragma once

#include "learnsweep/models/schedule.hpp"
#include "models/update/link.hpp"

// The built-in links, in their order in a chain. `outputs` counts the output weights that learn.

namespace learnsweep {

/// Sums the examples of a batch, and lets the move pass with the last.
LinkKind batch_link(std::int64_t size, std::size_t outputs);
/// m ← momentum·m + the direction, and the move is along m. `size` is N.
LinkKind momentum_link(double momentum, const RateSchedule& rate, double size, std::size_t outputs);
/// Removes the part of the move that is along each student.
LinkKind tangent_link();
/// Scales each student back to its first length.
LinkKind hold_length_link(std::size_t students);
/// Scales the student so that q = 1 − c.
LinkKind normalise_link();

}  // namespace learnsweep
