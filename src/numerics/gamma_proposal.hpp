#pragma once

#include <cmath>

#include "learnsweep/numerics/vector_math.hpp"

namespace learnsweep {

/// Marsaglia and Tsang's (2000) exact rejection method, for χ² with at least 2 degrees of freedom.
/// A normal x proposes 2d(1 + t)³ with t = c x.
struct GammaProposal {
  explicit GammaProposal(double dof) : d(dof / 2 - 1.0 / 3), c(1 / std::sqrt(9 * d)) {}

  template <class Number>
  [[nodiscard]] Number chi_squared(const Number& x) const {
    const Number root = detail::multiply_add(Number(c), x, Number(1.0));
    return (2 * d) * root * (root * root);
  }

  /// The probability that x is rejected. It is at most x⁴/(108 d min(1, 1 + t)).
  [[nodiscard]] double rejection(double x) const {
    const double t = c * x;
    if (t <= -1) return 1;
    // ln(1 + t) less its first three terms; the difference cancels for small t.
    const double remainder =
        std::abs(t) < 0.01
            ? -t * t * t * t * (1.0 / 4 - t * (1.0 / 5 - t * (1.0 / 6 - t * (1.0 / 7 - t / 8))))
            : std::log1p(t) - t * (1 - t * (0.5 - t / 3));
    return -std::expm1(3 * d * remainder);
  }

  double d;
  double c;
};

}  // namespace learnsweep
