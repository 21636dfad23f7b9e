#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "learnsweep/numerics/quadrature.hpp"

namespace learnsweep {

/// Gauss's rule for a sum over more than `order` places with positive weights. It has at most
/// `order` nodes, and gives the same sum for any polynomial below twice that degree.
std::vector<Node> gauss_rule(std::span<const Node> terms, std::size_t order);

}  // namespace learnsweep
