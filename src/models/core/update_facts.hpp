#pragma once

#include <string>
#include <string_view>

#include "learnsweep/models/process.hpp"

// What the layer `theory` must know of a learner's update.

namespace learnsweep {

/// In a rule's reason for having no theory, these words say that only the start is at fault.
inline constexpr std::string_view kLeftByChance =
    "which finite systems leave at alpha of order ln N";

/// Its flow, but in groups of components where an exact mean has variables for each, and the two
/// agree.
std::unique_ptr<Flow> grouped_flow(const Process& process);

/// Whether the drift of its flow is the model's, even if runs leave the flow's path.
bool has_true_drift(const Process& process);

/// The time in alpha by which a batch, short memories or an average delay an example, beyond what
/// the flow of small steps knows. It is 0 for plain steps.
double delay_of(const Process& process);

/// The size of the factor by which the optimiser multiplies a steady force; 1 if that is not known.
double gain_of(const Process& process);

/// Why the students' order parameters would not make the whole state, even in single steps; or
/// empty.
std::string why_more_than_students(const Process& process);

}  // namespace learnsweep
