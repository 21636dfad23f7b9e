// A pair of features takes a closed form, or else Mehler's series. That is slow for a map with a
// kink and projections that are nearly parallel, which take a quadrature.
#include "models/features/map_moments.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/units/hermite_series.hpp"
#include "models/units/ridges.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kMapTerms = 64;
constexpr double kMapRounding = 1e-15;
/// A series may leave out this much, which is about the error of the quadrature.
constexpr double kLargestRemainder = 1e-8;

struct Projection {
  double variance;
  HermiteSeries series;
  double square;  ///< E x²
  double tail;    ///< the root of the part of that beyond the series
};

Projection projection_of(const UnitFunction& map, double variance) {
  Expansions found = expand(map, 0, std::sqrt(variance), kMapTerms, false);
  const double square = mehler_sum(found.value, found.value, 1.0);
  if (!found.converges || !std::isfinite(square)) {
    throw Refusal("feature_map", "it has no finite mean square for a normal u",
                  "Use a function that is defined for every u, and has no pole.");
  }
  if (!found.is_resolved) {
    throw Refusal("feature_map", "it oscillates too fast for its features' moments to be found",
                  "Lower its frequency.");
  }
  const double kept = mehler_sum(found.value, found.value, 1.0, kMapTerms);
  found.value.resize(std::min(found.value.size(), kMapTerms));
  return {variance, std::move(found.value), square,
          square > 0 ? std::sqrt(std::max(1 - kept / square, 0.0)) : 0};
}

bool is_sign(const UnitFunction& map) {
  formula::Graph graph;
  const formula::Id field = graph.variable(0);
  return map.applied(graph, field) == graph.apply(formula::Op::sign, field);
}

/// Raises `error` to its own.
double product_by_series(const UnitFunction& map, const Projection& a, const Projection& b,
                         double covariance, double& error) {
  const double rho = covariance / std::sqrt(a.variance * b.variance);
  const double log_rho = std::log(std::min(std::abs(rho), 1 - kMapRounding));
  const double terms = std::log(kMapRounding) / log_rho + 2;
  if (terms <= kMapTerms)
    return mehler_sum(a.series, b.series, rho, static_cast<std::size_t>(terms));
  const double remainder = a.tail * b.tail * std::exp(kMapTerms * log_rho);
  error = std::max(error, std::min(remainder, kLargestRemainder));
  if (remainder <= kLargestRemainder) return mehler_sum(a.series, b.series, rho);
  return (a.square + b.square - mean_square_difference(map, a.variance, b.variance, covariance)) /
         2;
}

}  // namespace

MapMoments::MapMoments(const UnitFunction& map, Matrix covariance)
    : means(padded(covariance.rows())),
      slopes(means.size()),
      second(std::move(covariance)),
      error(kMapRounding) {
  std::vector<Projection> projections;
  for (std::size_t i = 0; i < second.rows(); ++i) {
    const Projection& own = projections.emplace_back(projection_of(map, second(i, i)));
    means[i] = own.series[0];
    slopes[i] = own.series.size() > 1 ? own.series[1] / std::sqrt(own.variance) : 0;
  }
  const std::optional<Activation> named = map.named();
  const bool takes_signs = is_sign(map);
  for (std::size_t j = 0; j < second.rows(); ++j) {
    const Projection& b = projections[j];
    for (std::size_t i = j; i < second.rows(); ++i) {
      const Projection& a = projections[i];
      double& entry = second(i, j);
      if (named) {
        entry = mean_product(*named, a.variance, b.variance, entry);
      } else if (takes_signs) {
        const double rho = i == j ? 1 : entry / std::sqrt(a.variance * b.variance);
        entry = 2 / std::numbers::pi * std::asin(std::clamp(rho, -1.0, 1.0));
      } else {
        entry = i == j ? a.square : product_by_series(map, a, b, entry, error);
      }
    }
  }
}

}  // namespace learnsweep
