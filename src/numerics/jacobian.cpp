#include "numerics/jacobian.hpp"

namespace learnsweep {

std::vector<double> jacobian(const VectorFunction& function, std::size_t outputs,
                             std::span<const double> at, std::span<const Stencil> stencils,
                             std::span<const double> value) {
  std::vector<double> moved(at.begin(), at.end());
  std::vector<double> room(3 * outputs);
  const auto shifted = [&](std::size_t j, double shift,
                           std::size_t part) -> std::span<const double> {
    if (shift == 0 && !value.empty()) return value;
    const std::span<double> values =
        std::span(room).subspan((shift == 0 ? 2 : part) * outputs, outputs);
    moved[j] = at[j] + shift;
    function(moved, values);
    moved[j] = at[j];
    if (shift == 0) value = values;
    return values;
  };
  std::vector<double> slopes(outputs * at.size());
  for (std::size_t j = 0; j < at.size(); ++j) {
    const auto [back, ahead] = stencils[j];
    if (!(back + ahead > 0)) continue;
    const std::span<const double> below = shifted(j, -back, 0);
    const std::span<const double> above = shifted(j, ahead, 1);
    for (std::size_t i = 0; i < outputs; ++i)
      slopes[i * at.size() + j] = (above[i] - below[i]) / (back + ahead);
  }
  return slopes;
}

}  // namespace learnsweep
