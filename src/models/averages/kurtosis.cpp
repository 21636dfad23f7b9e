// For independent symmetric components with the excess kurtosis κ, Edgeworth's series begins
//   E f = G + (κ/24) Σ_j E (u_j·∇)⁴ f,
// where G is the normal mean. A fourth derivative of f is four times the second derivative of G by
// the variance in that direction. The terms that follow are about the square of this one.
#include <algorithm>
#include <array>
#include <cmath>

#include "models/averages/components.hpp"
#include "models/averages/methods.hpp"

namespace learnsweep {
namespace {

constexpr double kLargestCorrection = 0.04;
/// Σ_j u_j⁶ of any direction, which is 15/N² for a random one.
constexpr double kMostSixthPowers = 0.02;
/// With fewer inputs than these in the region that counts, it matters just where they lie.
constexpr double kLeastSignsInside = 1e6;

bool is_spread_out(const Vector& direction, double kurtosis) {
  double sum = 0;
  for (const double entry : direction) sum += entry * entry * (entry * entry) * (entry * entry);
  return sum * std::max(kurtosis * kurtosis / 4, 1.0) <= kMostSixthPowers;
}

}  // namespace

std::optional<Average> by_kurtosis(const Averaging& averaging) {
  const RealInputs& inputs = averaging.inputs;
  const double normal_mean = averaging.normal_mean;
  const bool has_signs = inputs.components().kind == Components::Kind::signs;
  const double kurtosis = has_signs ? -2 : inputs.components().kurtosis;
  const double size = averaging.size_at(normal_mean);
  const auto is_smooth = [&](const Vector& one) { return is_spread_out(one, kurtosis); };
  const double inside = size * std::exp2(static_cast<double>(inputs.key().size) - 1);
  if (!std::ranges::all_of(inputs.directions(), is_smooth) ||
      (has_signs && averaging.function.jumps && size > 0 && inside < kLeastSignsInside))
    return std::nullopt;

  const double step = averaging.function.closed_form ? 0.1 : 0.35;
  const Matrix identity = Matrix::scaled_identity(averaging.fields(), 1);
  ComponentPicker picker(inputs, 2);
  NormalMeans normal_means(averaging.function, averaging.fields(), inputs.key());
  const double factor = kurtosis / 6 * picker.total() / (step * step);
  const Average average =
      averaging.settle(32, 3 * normal_means.nanoseconds(), [&](std::vector<Draw>& draws) {
        const std::vector<double> direction = picker().direction;
        const std::vector<double> means = normal_means(
            std::array{inputs.loadings(),
                       loadings_under(inputs.loadings(), stretched(identity, direction, step)),
                       loadings_under(inputs.loadings(), stretched(identity, direction, -step))});
        draws.push_back({normal_mean + factor * (means[1] + means[2] - 2 * means[0]), 0, means[0]});
      });
  if (std::abs(average.value - normal_mean) > kLargestCorrection * size + 1e-28)
    return std::nullopt;
  return average;
}

}  // namespace learnsweep
