#include "models/units/hermite_series.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/special.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep {
namespace {

constexpr double kSeriesReach = 10;

/// Panels of width 1 at most resolve a polynomial of degree 64.
std::vector<Node> expansion_nodes(std::vector<Feature> features) {
  for (int edge = 1 - static_cast<int>(kSeriesReach); edge < kSeriesReach; ++edge)
    features.push_back({static_cast<double>(edge), 0});
  return normal_nodes(features, kSeriesReach);
}

/// Continues a series with its last coefficients, scaled so that its squares add up to `whole`.
void add_tail(HermiteSeries& series, double whole) {
  const HermiteSeries last(series.end() - kTailTerms, series.end());
  const double missing =
      whole - std::inner_product(series.begin(), series.end(), series.begin(), 0.0);
  const double size = std::inner_product(last.begin(), last.end(), last.begin(), 0.0);
  const double factor = missing > 1e-12 * whole && size > 0 ? std::sqrt(missing / size) : 0;
  for (const double coefficient : last) series.push_back(factor * coefficient);
}

}  // namespace

Expansions expand(const UnitFunction& function, double mean, double deviation, std::size_t terms,
                  bool with_slope) {
  const bool is_exact = function.is_polynomial();
  if (is_exact) terms = function.degree() + 1;
  const std::vector<Node> panels =
      is_exact ? std::vector<Node>() : expansion_nodes(function.features(mean, deviation));
  const std::span<const Node> nodes = is_exact ? hermite_nodes(static_cast<int>(terms)) : panels;

  const std::size_t count = padded(nodes.size());
  std::vector<double> storage(6 * count);
  const auto array = [&](std::size_t n) { return std::span(storage).subspan(n * count, count); };
  const auto [places, values, slopes, current, previous] =
      std::array{array(0), array(1), array(2), array(3), array(4)};
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    places[i] = nodes[i].x;
    current[i] = nodes[i].weight;
  }
  std::ranges::fill(array(5), mean);
  scale_and_add(1, array(5), deviation, places);
  // The padding repeats a node, since the function may be undefined at 0.
  std::ranges::fill(array(5).subspan(nodes.size()), array(5)[0]);
  function.apply(count, array(5).data(), values.data(), with_slope ? slopes.data() : nullptr);
  const std::array squares{dot(values, values, current), dot(slopes, slopes, current)};

  Expansions result;
  if (!is_exact) {
    const auto share = [&](std::size_t i) {
      return std::pow(array(1)[i], 2) * normal_density(nodes[i].x);
    };
    result.converges =
        !function.has_pole() && !(share(0) + share(nodes.size() - 1) > 1e-4 * squares[0]);
  }
  for (std::size_t n = 0; n < terms; ++n) {
    result.value.push_back(dot(values, current));
    if (with_slope) result.slope.push_back(dot(slopes, current));
    const double down = std::sqrt(n);
    const double up = 1 / std::sqrt(n + 1);
    for (std::size_t i = 0; i < count; i += kPackSize) {
      const Pack now = load(&current[i]);
      store(&current[i], up * fms(load(&places[i]), now, down * load(&previous[i])));
      store(&previous[i], now);
    }
  }
  if (is_exact) return result;
  result.is_resolved =
      !function.oscillates() ||
      std::abs(mehler_sum(result.value, result.value, 1.0) - squares[0]) <= 1e-6 * squares[0];
  add_tail(result.value, squares[0]);
  if (with_slope) add_tail(result.slope, squares[1]);
  return result;
}

}  // namespace learnsweep
