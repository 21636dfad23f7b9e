#pragma once

#include <span>
#include <string>
#include <vector>

#include "theory/checked_flow.hpp"
#include "theory/flow_report.hpp"

namespace learnsweep {

/// Each of these is a sentence on a flow that was solved at `times`, or empty.
std::string on_end(const CheckedFlow& flow, std::span<const double> times);
std::string on_variances(const CheckedFlow& flow, std::span<const double> times);

/// The `sentences`, and then how accurate the values are. Those that would make the note too long
/// to store are left out.
std::string flow_note(std::vector<std::string> sentences, const Accuracy& accuracy);

/// Names the columns that lack a value after the first example; empty if none does.
std::string note_on_gaps(const Setup& setup, const Columns& columns);

}  // namespace learnsweep
