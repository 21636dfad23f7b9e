#include "learnsweep/numerics/special.hpp"

#include "learnsweep/numerics/vector_math.hpp"

namespace learnsweep {

double log_normal_cdf(double x) {
  if (x > 0) return std::log1p(-normal_cdf(-x));
  const auto [above, below] = mills_excess(std::min(-x, kMillsLimit));
  return -0.5 * x * x - kLogSqrtTwoPi - std::log(above / below - x);
}

}  // namespace learnsweep
