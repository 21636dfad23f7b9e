// Edgeworth's series, for independent symmetric components with the cumulants κ₄ and κ₆. If D_j is
// the derivative of the normal mean G as the covariance of ξ grows by u_j u_jᵀ, then
//   E f = (1 + A + (κ₆/90) Σ_j D_j³ + A²/2 + …) G,   with A = (κ₄/6) Σ_j D_j².
// The sums over j are sampled, and the derivatives are differences.
#include <algorithm>
#include <cmath>

#include "models/averages/components.hpp"
#include "models/averages/methods.hpp"

namespace learnsweep {
namespace {

/// How far the series serves, up to some order.
struct Reach {
  double correction;    ///< relative to G
  double sixth_powers;  ///< Σ_j u_j⁶ of any direction, which is 15/N² for a random one
};
constexpr Reach kFirstOrder{0.03, 0.004};
constexpr Reach kSecondOrder{0.1, 0.025};
/// With fewer inputs than these in the region that counts, it matters just where they lie.
constexpr double kLeastSignsInside = 2e6;

double largest_sixth_powers(const RealInputs& inputs) {
  double largest = 0;
  for (const Vector& direction : inputs.directions()) {
    double sum = 0;
    for (const double entry : direction) sum += entry * entry * (entry * entry) * (entry * entry);
    largest = std::max(largest, sum);
  }
  return largest;
}

/// `sixth` is κ₆, if the second order is wanted.
Average series(const Averaging& averaging, double fourth, std::optional<double> sixth) {
  const RealInputs& inputs = averaging.inputs;
  const double step = averaging.function.is_cheap ? 0.05 : 0.3;
  const Matrix identity = Matrix::scaled_identity(averaging.fields(), 1);
  ComponentPicker picker(inputs, 2);
  NormalMeans normal_means(averaging.function, averaging.fields(), inputs.key());
  const double factor = fourth / 6 * picker.total() / (step * step);
  std::vector<Matrix> loadings;
  const auto draw = [&](std::vector<Draw>& draws) {
    const ComponentPicker::Pick first = picker();
    const ComponentPicker::Pick second = sixth ? picker() : first;
    const auto add = [&](double along_first, double along_second) {
      loadings.push_back(loadings_under(inputs.loadings(),
                                        stretched(stretched(identity, first.direction, along_first),
                                                  second.direction, along_second)));
    };
    loadings.clear();
    for (const double row : {0.0, step, -step}) {
      if (row != 0 && !sixth) break;
      for (const double column : {0.0, step, -step}) add(column, row);
    }
    if (sixth) add(2 * step, 0);
    const std::vector<double> g = normal_means(loadings);
    const auto bend = [&](std::size_t at, std::size_t stride) {
      return g[at + stride] + g[at + 2 * stride] - 2 * g[at];
    };
    double correction = factor * bend(0, 1);
    if (sixth) {
      const double third = (g[9] - 3 * g[1] + 3 * g[0] - g[2]) / (step * step * step);
      correction = factor * (bend(0, 1) + bend(0, 3)) / 2 +
                   *sixth / 90 * picker.total() * first.squared_length * third +
                   factor * factor / 2 * (bend(3, 1) + bend(6, 1) - 2 * bend(0, 1));
    }
    draws.push_back({averaging.normal_mean + correction, 0, g[0]});
  };
  return averaging.settle(sixth ? 64 : 32, (sixth ? 10 : 3) * normal_means.nanoseconds(), draw);
}

}  // namespace

std::optional<Average> by_kurtosis(const Averaging& averaging) {
  const RealInputs& inputs = averaging.inputs;
  const bool has_signs = inputs.components().kind == Components::Kind::signs;
  const double fourth = has_signs ? -2 : inputs.components().kurtosis;
  const double size = averaging.size_at(averaging.normal_mean);
  const double inside = size * std::exp2(static_cast<double>(inputs.key().size) - 1);
  if (has_signs && averaging.function.jumps && size > 0 && inside < kLeastSignsInside)
    return std::nullopt;

  const double sixth_powers = largest_sixth_powers(inputs) * std::max(fourth * fourth / 4, 0.25);
  const auto within = [&](const Reach& reach,
                          std::optional<double> sixth) -> std::optional<Average> {
    if (sixth_powers > reach.sixth_powers) return std::nullopt;
    const Average average = series(averaging, fourth, sixth);
    const double correction = std::abs(average.value - averaging.normal_mean);
    if (correction > reach.correction * size + kLeastError) return std::nullopt;
    return average;
  };
  const std::optional<Average> first = within(kFirstOrder, std::nullopt);
  return first || !has_signs ? first : within(kSecondOrder, 16);
}

}  // namespace learnsweep
