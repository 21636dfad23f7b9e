#pragma once

#include <array>
#include <utility>

#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

/// g1 and g2 from `Likelihood::slopes`, for a single element.
inline std::pair<double, double> one_slope(const Likelihood& likelihood, double label, double field,
                                           double variance) {
  std::array<std::array<double, kPackSize>, 5> rows;
  store(rows[0].data(), Pack(label));
  store(rows[1].data(), Pack(field));
  store(rows[2].data(), Pack(variance));
  likelihood.slopes(
      {1, rows[0].data(), rows[1].data(), rows[2].data(), rows[3].data(), rows[4].data()});
  return {rows[3][0], rows[4][0]};
}

}  // namespace learnsweep
