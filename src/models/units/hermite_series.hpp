#pragma once

#include <algorithm>
#include <vector>

#include "models/units/unit_function.hpp"

// Mehler's formula: if g(z) = Σ g_n He_n(z)/√n!, and likewise f, then E[g(z) f(z′)] = Σ g_n f_n ρⁿ
// for standard normal z and z′ with correlation ρ.

namespace learnsweep {

using HermiteSeries = std::vector<double>;

struct Expansions {
  HermiteSeries value;
  HermiteSeries slope;  ///< empty unless asked for
  /// False if a pole or the far tails decide the mean square.
  bool converges = true;
  /// False if it oscillates too fast for so few terms.
  bool is_resolved = true;
};

/// Those of g(mean + deviation·z) and of its slope g′. A polynomial's are complete. Otherwise they
/// have `terms` coefficients, and then kTailTerms more that carry all the rest of the mean square.
Expansions expand(const UnitFunction& function, double mean, double deviation, std::size_t terms,
                  bool with_slope);
inline constexpr std::size_t kTailTerms = 8;

/// Σ a_n b_n ρⁿ, over the first `terms`.
template <class Real>
Real mehler_sum(const HermiteSeries& a, const HermiteSeries& b, Real correlation,
                std::size_t terms = 1000) {
  Real sum = 0;
  for (std::size_t n = std::min({a.size(), b.size(), terms}); n-- > 0;)
    sum = sum * correlation + Real{a[n]} * b[n];
  return sum;
}

}  // namespace learnsweep
