// A normal vector is one on the sphere times an independent length. So a term of degree 2k in the
// fields has the normal mean times N^k/(N (N + 2) … (N + 2k − 2)). If the normal mean is a
// polynomial in the fields' variance s, that factor takes the place of each s^k.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "formula/sampled_mean.hpp"
#include "models/averages/components.hpp"
#include "models/averages/methods.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kMostDegree = 16;
/// The polynomial fits the variances within this of 1.
constexpr double kHalfWidth = 0.9;

/// What takes the place of each power of x = (s − 1)/kHalfWidth.
std::array<double, kMostDegree + 1> moments_of(double size) {
  std::array<double, kMostDegree + 1> moments{1, 0};
  // These follow from (N + 2k) m_(k+1) = N m_k, and have none of its cancellation.
  for (std::size_t n = 1; n < kMostDegree; ++n) {
    const double twice = 2 * static_cast<double>(n);
    moments[n + 1] =
        -twice * (2 * moments[n] + moments[n - 1] / kHalfWidth) / (size + twice) / kHalfWidth;
  }
  return moments;
}

}  // namespace

std::optional<Average> by_radius(const Averaging& averaging) {
  if (!averaging.function.closed_form) return std::nullopt;
  const auto moments = moments_of(static_cast<double>(averaging.inputs.key().size));
  // Newton's form, with Chebyshev's points in an order that completes each degree 2, 4, 8 and 16.
  constexpr std::array kOrder{8, 0, 16, 4, 12, 2, 14, 6, 10, 1, 15, 7, 9, 3, 13, 5, 11};
  std::array<double, kMostDegree + 1> places{};
  std::array<double, kMostDegree + 1> differences{averaging.normal_mean};
  std::array<double, kMostDegree + 1> product{1};
  double mean = averaging.normal_mean;
  double before = mean;
  double last_change = 0;
  for (std::size_t n = 1; n <= kMostDegree; ++n) {
    places[n] = std::cos(std::numbers::pi * kOrder[n] / kMostDegree);
    differences[n] = averaging.function.closed_form(
        loadings_under(averaging.inputs.loadings(),
                       Matrix::scaled_identity(averaging.fields(), 1 + kHalfWidth * places[n])));
    for (std::size_t k = 0; k < n; ++k)
      differences[n] = (differences[n] - differences[k]) / (places[n] - places[k]);
    for (std::size_t k = n + 1; k-- > 0;)
      product[k] = (k > 0 ? product[k - 1] : 0) - places[n - 1] * product[k];
    for (std::size_t k = 0; k <= n; ++k) mean += differences[n] * product[k] * moments[k];
    if (!std::has_single_bit(n) || n == 1) continue;
    // The errors fall geometrically, so the last one is far below the last change.
    const double change = std::abs(mean - std::exchange(before, mean));
    const double error = n < kMostDegree ? change : change * std::min(change / last_change, 1.0);
    if (n > 4 && error <= formula::kUsualError * std::abs(mean) + kLeastError)
      return Average{std::max(mean, 0.0)};
    last_change = change;
  }
  return std::nullopt;
}

}  // namespace learnsweep
