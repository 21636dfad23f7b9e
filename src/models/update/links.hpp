#pragma once

#include "models/update/stepping.hpp"

// The built-in links, in their order in a chain.

namespace learnsweep {

/// Sums the examples of a batch, and lets the move pass with the last.
LinkKind batch_link(std::int64_t size);
/// Turns the move along g into one along the optimiser's value. `size` is N. An optimiser that is
/// not linear must follow a batch, even if that is of one example.
LinkKind optimiser_link(const Stepping& stepping, double size);
/// Removes the part of the move that is along each student.
LinkKind tangent_link(std::size_t students);
/// Scales each student back to its first length.
LinkKind hold_length_link(std::size_t students);
/// Scales the student so that q = 1 − c.
LinkKind normalise_link();
/// Moves the averaged weights towards the new ones.
LinkKind averaging_link(const Stepping& stepping, double size);

}  // namespace learnsweep
