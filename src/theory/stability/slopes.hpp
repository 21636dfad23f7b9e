#pragma once

#include <vector>

#include "numerics/matrix.hpp"
#include "theory/stability/steady_flow.hpp"

namespace learnsweep::stability {

/// What vanishes at a fixed point: the rate of each group in these `units`, and then the
/// violations of the invariants.
std::vector<double> residuals(const SteadyFlow& flow, const Ties& ties, const Place& at,
                              std::span<const double> units);

/// Their Jacobian, with a column for each group.
struct Slopes {
  /// It is the limit from the interior along `SteadyFlow::inward` of that variant.
  Slopes(const SteadyFlow& flow, const Ties& ties, const Place& at, unsigned variant = 0);

  /// Each column times its mobility, and each row over its error, so that a length below 1 cannot
  /// be told from 0.
  [[nodiscard]] Matrix in_errors() const;
  /// Whether the differences settled, as they do where there is a derivative.
  [[nodiscard]] bool is_settled() const;

  std::vector<double> units;       ///< of the groups
  std::vector<double> mobilities;  ///< likewise
  Matrix value;
  Matrix rougher;              ///< a worse estimate
  std::vector<double> errors;  ///< of the rows; infinite if a row is not known
  std::vector<double> scales;  ///< how large each row is here, or would be nearby
};

}  // namespace learnsweep::stability
