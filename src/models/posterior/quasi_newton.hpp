#pragma once

#include "models/posterior/expansion.hpp"

namespace learnsweep {

/// Whether the posterior surely has one peak, and a Hessian costs many gradients.
bool suits_quasi_newton(const OfflineProblem& problem);

/// Moves `at` uphill. True if its weights are then the peak's, and false if Newton's method must
/// go on from there.
bool climb_by_gradients(const OfflineProblem& problem, Expansion& at);

}  // namespace learnsweep
