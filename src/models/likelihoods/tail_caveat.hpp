#pragma once

#include <string>

namespace learnsweep {

struct FieldSetting;

/// The theory withholds its flow, or its variances, if a caveat holds one of these.
inline constexpr const char* kNoiseSpoilsTheory =
    "The theory is withheld: the label noise has such heavy tails that its averages miss a part.";
inline constexpr const char* kNoiseSpoilsVariances =
    "No variances: the label noise has heavy tails.";

/// For `Process::theory_caveat`: a sentence if the cut-off of real labels spoils the theory.
std::string tail_caveat(const FieldSetting& setting);

}  // namespace learnsweep
