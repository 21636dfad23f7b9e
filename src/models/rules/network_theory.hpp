#pragma once

#include <memory>

#include "learnsweep/models/schedule.hpp"
#include "models/core/flow.hpp"
#include "models/targets/network.hpp"

namespace learnsweep {

/// What the averages over K + M fields need to know of a rule.
struct NetworkForces {
  Integrand force;
  /// Whether it is the gradient of the squared error, whose averages have at most four fields.
  bool is_square_gradient = false;
  RateSchedule rate;
  double output_rate = 0;
  /// The time of one answer, beyond that of the units.
  double nanoseconds = 0;
  double bias_rate = 0;
};

/// Why the averages are out of reach; empty if they are not.
std::string why_no_averages(const Network& network, const NetworkForces& forces);
/// Whether the variances are within reach.
bool has_affordable_variances(const Network& network);
/// `network` must outlive it.
std::unique_ptr<Flow> network_flow(const RuleProcess& process, const Network& network,
                                   const NetworkForces& forces);

}  // namespace learnsweep
