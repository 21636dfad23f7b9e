#pragma once

#include <span>

#include "models/core/row_layout.hpp"

// The last parts of an update, for the overlaps. So far the update leads from `at` to
// `at` + `step`·`rate`, and each function adds its part to `rate`. A `step` of 0 gives the flow.

namespace learnsweep {

/// The last set of rows moves to the first, by `step`·`speed` of the way.
void average_rows(const RowLayout& layout, double speed, double step, std::span<const double> at,
                  std::span<double> rate);

/// The teachers turn, with the cosine exp(−`step`·`speed`). There is one shell.
void turn_teachers(const RowLayout& layout, double speed, double step, std::span<const double> at,
                   std::span<double> rate);

}  // namespace learnsweep
