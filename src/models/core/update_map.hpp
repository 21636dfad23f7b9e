#pragma once

#include <memory>
#include <optional>

#include "models/core/process.hpp"

namespace learnsweep {

/// After a longer Stepping::lag, it is not worth asking whether the plain flow holds.
inline constexpr double kShortLag = 0.02;

/// The arguments of Flow::at_finite_size.
struct FiniteSize {
  double size;
  double side;
};

/// Whether a point's theory is a map, and not its rule's `plain` flow.
bool needs_map(const RuleProcess& process, const Flow& plain);

/// The mean of one update, for large N with batch/N, the momentum and each shell's step held fixed.
/// `whole` is the rule's plain flow, which gives the averages over an example. Null if that is.
std::unique_ptr<Flow> update_map(const RuleProcess& process, std::unique_ptr<Flow> whole,
                                 std::optional<FiniteSize> finite = {});

/// Runs differ by about the root of this `concentration`, which is one over the number of
/// components that carry a sum. Whether that is beyond both 1% and what any system of this `size`
/// has.
inline bool has_few_carriers(double concentration, double size) {
  return concentration > 0.01 && concentration > 4 / size;
}

}  // namespace learnsweep
