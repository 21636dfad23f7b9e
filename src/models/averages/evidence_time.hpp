#pragma once

#include <algorithm>

#include "learnsweep/models/likelihood.hpp"

namespace learnsweep {

/// The time of one call of `averaged`, or else of `at`, on the reference machine.
inline double evidence_seconds(const Likelihood& likelihood, bool averaged) {
  constexpr double kClosedFormNanoseconds = 65;
  const double nanoseconds = likelihood.slope_nanoseconds() / (averaged ? 1 : 20);
  return 1e-9 * std::max(nanoseconds, kClosedFormNanoseconds);
}

}  // namespace learnsweep
