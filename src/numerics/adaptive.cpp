#include "numerics/adaptive.hpp"

#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/quadrature/gauss_kronrod.hpp>

#include "learnsweep/numerics/special.hpp"

namespace learnsweep {

template <std::size_t Nodes>
const KronrodRule<Nodes>& KronrodRule<Nodes>::get() {
  static const KronrodRule rule = [] {
    constexpr std::size_t kMiddle = Nodes / 2;
    using Kronrod = boost::math::quadrature::gauss_kronrod<double, Nodes>;
    using Gauss = boost::math::quadrature::gauss<double, kMiddle>;
    KronrodRule made{};
    for (std::size_t i = 0; i < Nodes; ++i) {
      // Boost lists only the nodes from the middle upwards.
      const std::size_t n = i < kMiddle ? kMiddle - i : i - kMiddle;
      made.x[i] = i < kMiddle ? -Kronrod::abscissa()[n] : Kronrod::abscissa()[n];
      made.weight[i] = Kronrod::weights()[n];
      if (i % 2 == 1) made.gauss_weight[i] = Gauss::weights()[n / 2];
    }
    return made;
  }();
  return rule;
}

template struct KronrodRule<15>;
template struct KronrodRule<21>;

AdaptiveMean adaptive_normal_mean(std::span<const Feature> features,
                                  const std::function<Slice(double)>& slice, std::size_t judged) {
  using Integral = AdaptiveIntegral<2>;
  const std::vector<double> edges = normal_panels(features);
  Integral integral;
  for (std::size_t i = 1; i < edges.size(); ++i) integral.cover(edges[i - 1], edges[i]);
  const auto density = [](double x) { return normal_density(x); };
  AdaptiveMean result{
      integral.integrate(density, slice, {.tolerance = 1e-9, .judged = judged, .scale = 1})};
  for (const Integral::Panel& panel : integral.panels) {
    result.error += panel.error;
    Integral::for_each_node(panel, density, [&](double x, double /*weight*/, double gauss_weight) {
      if (gauss_weight != 0) result.nodes.push_back({x, gauss_weight});
    });
  }
  if (result.error > 0) result.error /= result.mean.back();
  return result;
}

}  // namespace learnsweep
