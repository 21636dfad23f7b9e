#pragma once

#include <string>

#include "learnsweep/engines/setup.hpp"
#include "models/core/curve_theory.hpp"

namespace learnsweep {

/// Null unless the process has a curve.
const CurveTheory* curve_theory(const Process& process);

/// Sets the columns that come from it, where it describes the point. Returns a sentence on the
/// other times, or nothing.
std::string fill_from_curve(const Setup& setup, const CurveTheory& theory, Columns& columns,
                            const Interruption& interruption);

}  // namespace learnsweep
