#pragma once

#include <algorithm>
#include <cstddef>

namespace learnsweep::runner {

/// How often ranks show that they are alive, and when one is taken for silent. That is always safe,
/// since it only makes another rank compute the same bits, or ends a run that is stopping anyway.
struct Liveness {
  explicit Liveness(std::size_t ranks)
      : interval(std::max(0.2, 1e-3 * static_cast<double>(ranks))) {}

  /// Between a rank's signs of life. All ranks together send at most a thousand a second.
  double interval;
  /// After this much silence, a run that is short of time no longer waits for a rank.
  double brief = 4 + 3 * interval;
  /// After this, its blocks go to others.
  double lasting = 20 + 3 * interval;
  /// After this, the workers give up on rank 0, and all give up on the start of MPI. A file
  /// system's fail-over can hold either for minutes.
  double final = 300 + 3 * interval;
};

}  // namespace learnsweep::runner
