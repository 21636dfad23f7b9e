#pragma once

#include "models/core/rule.hpp"
#include "models/units/unit_function.hpp"

// The passes through a network. They serve any Exchange, whether its lanes hold examples or units.

namespace learnsweep {

/// The fields with their biases.
const LaneTable& shifted_fields(Exchange& exchange);
/// Leaves g in `value` and g′ in `force`.
void activate_units(const UnitFunction& activation, const LaneTable& fields, Exchange& exchange);
/// Takes Σ_k v_k g_k from a number of each example, with the output weights from `first` on.
void subtract_output(const Exchange& exchange, std::size_t first, double* from);
/// Turns g′ into the forces, for δ = −∂loss/∂f. Only those on the vectors get the `rate`.
void propagate(const double* descent, double rate, bool trains_outputs, Exchange& exchange);

/// Both passes of the softmax loss. Without an activation, the outputs are the fields.
void descend_softmax(const UnitFunction* activation, double rate, bool trains_outputs,
                     Exchange& exchange);

}  // namespace learnsweep
