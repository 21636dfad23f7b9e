#pragma once

#include <span>
#include <string>

#include "theory/checked_flow.hpp"
#include "theory/flow_report.hpp"

namespace learnsweep {

/// The note of a flow that was solved at `times`: where it ends, how accurate it is, and then the
/// model's `caveat`. Sentences that would make it too long to store are left out.
std::string flow_note(const CheckedFlow& flow, const Accuracy& accuracy,
                      std::span<const double> times, const std::string& caveat);

/// Names the columns that lack a value after the first example; empty if none does.
std::string note_on_gaps(const Setup& setup, const Columns& columns);

}  // namespace learnsweep
