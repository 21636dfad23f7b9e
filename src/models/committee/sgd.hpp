#pragma once

#include <memory>

#include "learnsweep/models/schedule.hpp"
#include "models/committee/setting.hpp"

// Back-propagation on a committee:
//   w_k += (η/N) (y − student) g′(h_k) x − (η·weight_decay/N) w_k

namespace learnsweep::committee {

/// A student past the divergence threshold has fields far above this. So a step need not find q
/// unless it meets such a field.
inline constexpr double kHugeField = 1e30;

std::unique_ptr<Process> read_sgd(Keys& keys);

/// The reduced engine's states. The setting outlives them.
std::unique_ptr<LaneStates> sgd_lanes(const Setting& setting, const RateSchedule& schedule);

/// The flow, for `erf` and `linear`. The setting outlives it.
std::unique_ptr<Flow> sgd_flow(const Setting& setting, const RateSchedule& schedule);

}  // namespace learnsweep::committee
