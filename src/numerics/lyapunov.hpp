#pragma once

#include <array>
#include <span>
#include <vector>

#include "numerics/interpolant.hpp"

// Lyapunov's equation dS/dt = A S + S Aᵀ + D. All matrices are square and row-major.

namespace learnsweep {

struct LyapunovTerms {
  std::vector<double> slope;   ///< A
  std::vector<double> source;  ///< D
};

/// Radau's five places within a step, as shares of its length.
inline constexpr std::array kRadauPlaces{0.05710419611451768, 0.2768430136381238,
                                         0.5835904323689168, 0.8602401356562195, 1.0};

struct LyapunovStep {
  Interpolant solution;  ///< by the share of the step
  /// For each entry: the last term of its Chebyshev series, and what the iteration left undone.
  /// The true error is usually far smaller. NaN if the step is too long for a growing mode.
  std::vector<double> error;
};

/// One step from `start`, with the terms at those places. It is stable however stiff A is.
/// `tolerance` is relative, for the iteration. Spreads √S_ii below `floors` do not matter.
LyapunovStep lyapunov_step(std::span<const double> start, std::span<const LyapunovTerms> terms,
                           double length, std::span<const double> floors, double tolerance);

}  // namespace learnsweep
