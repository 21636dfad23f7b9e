#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "theory/checked_flow.hpp"
#include "theory/flow_report.hpp"

namespace learnsweep {

/// Each of these is a sentence on a flow that was solved at `times`, or empty.
std::string on_end(const CheckedFlow& flow, std::span<const double> times);
std::string on_variances(const CheckedFlow& flow, std::span<const double> times);

/// On times at which runs stray from the theory. The `subject` is as "The theory is".
std::string on_withheld_times(std::span<const double> times, std::string_view subject);

/// The `sentences`, and then how accurate the values are. Those that would make the note too long
/// to store are left out.
std::string flow_note(std::vector<std::string> sentences, const Accuracy& accuracy);

/// Names the columns that lack a value after the first example; empty if none does.
std::string note_on_gaps(const Setup& setup, const Columns& columns);

}  // namespace learnsweep
