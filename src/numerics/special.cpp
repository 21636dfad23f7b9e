#include "learnsweep/numerics/special.hpp"

#include <boost/math/special_functions/erf.hpp>

#include "learnsweep/numerics/vector_math.hpp"

namespace learnsweep {

double portable_normal_cdf(double x) {
  namespace policies = boost::math::policies;
  using InDoubles = policies::policy<policies::promote_double<false>>;
  return std::isnan(x) ? x : 0.5 * boost::math::erfc(-x / std::numbers::sqrt2, InDoubles());
}

double log_normal_cdf(double x) {
  if (x > 0) return std::log1p(-normal_cdf(-x));
  const auto [above, below] = mills_excess(std::min(-x, kMillsLimit));
  return -0.5 * x * x - kLogSqrtTwoPi - std::log(above / below - x);
}

}  // namespace learnsweep
