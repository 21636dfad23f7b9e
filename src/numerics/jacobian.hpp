#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace learnsweep {

using VectorFunction = std::function<void(std::span<const double> at, std::span<double> values)>;

/// How far a difference reaches on either side of one coordinate. With neither, its slopes are 0.
struct Stencil {
  double back = 0;
  double ahead = 0;
};

/// The Jacobian of a function with so many `outputs`, by differences; row-major. Giving its `value`
/// at `at` saves one-sided differences a call.
std::vector<double> jacobian(const VectorFunction& function, std::size_t outputs,
                             std::span<const double> at, std::span<const Stencil> stencils,
                             std::span<const double> value = {});

}  // namespace learnsweep
