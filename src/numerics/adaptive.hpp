#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "learnsweep/numerics/quadrature.hpp"

// Adaptive Gauss–Kronrod quadrature. Boost's takes neither several integrands at once, nor values
// that carry their scale as a logarithm.

namespace learnsweep {

/// Kronrod's rule on [−1, 1], with 15 or 21 ascending nodes. Every other node belongs to Gauss's
/// rule too, and the difference between the two rules estimates the error of Gauss's.
template <std::size_t Nodes>
struct KronrodRule {
  static const KronrodRule& get();

  std::array<double, Nodes> x;
  std::array<double, Nodes> weight;
  std::array<double, Nodes> gauss_weight;  ///< 0 at the other nodes
};

/// Halves the panel with the largest `error` until `is_settled` holds for that one.
/// `panel_over(from, to)` makes a panel.
template <class Panel, class PanelOver, class IsSettled>
void refine_panels(std::vector<Panel>& panels, int most_halvings, const PanelOver& panel_over,
                   const IsSettled& is_settled) {
  for (int halving = 0; halving < most_halvings && !panels.empty(); ++halving) {
    Panel& worst = *std::ranges::max_element(panels, {}, &Panel::error);
    if (is_settled(worst)) return;
    const double middle = (worst.from + worst.to) / 2;
    const Panel upper = panel_over(middle, worst.to);
    worst = panel_over(worst.from, middle);
    panels.push_back(upper);
  }
}

template <std::size_t Count>
void add_to(std::array<double, Count>& sum, double weight, const std::array<double, Count>& part) {
  for (std::size_t i = 0; i < Count; ++i) sum[i] += weight * part[i];
}

/// The integrals of `Count` functions against one density, from the same evaluations.
template <std::size_t Count>
struct AdaptiveIntegral {
  using Values = std::array<double, Count>;
  static constexpr std::size_t kNodes = 21;

  struct Panel {
    double from;
    double to;
    Values sum{};
    double error = 0;
  };

  struct Goal {
    double tolerance;    ///< for each panel's error, over the scale
    std::size_t judged;  ///< so many of the first functions count towards the error
    std::size_t scale;   ///< the positive function whose integral is the scale
    int most_halvings = 200;
  };

  /// Adds a first panel. They need not touch.
  void cover(double from, double to) { panels.push_back({from, to}); }

  /// Returns the integrals, and leaves the final panels.
  template <class Density, class Functions>
  Values integrate(const Density& density, const Functions& functions, const Goal& goal) {
    const auto panel_over = [&](double from, double to) {
      Panel panel{from, to};
      Values by_gauss{};
      for_each_node(panel, density, [&](double x, double weight, double gauss_weight) {
        const Values values = functions(x);
        add_to(panel.sum, weight, values);
        if (gauss_weight != 0) add_to(by_gauss, gauss_weight, values);
      });
      for (std::size_t n = 0; n < goal.judged; ++n)
        panel.error += std::abs(panel.sum[n] - by_gauss[n]);
      return panel;
    };
    for (Panel& panel : panels) panel = panel_over(panel.from, panel.to);
    refine_panels(panels, goal.most_halvings, panel_over, [&](const Panel& worst) {
      return !(worst.error > goal.tolerance * total()[goal.scale]);
    });
    return total();
  }

  /// Calls `take(x, weight, gauss_weight)`, from the panel's middle outwards.
  template <class Density, class Take>
  static void for_each_node(const Panel& panel, const Density& density, const Take& take) {
    const auto& rule = KronrodRule<kNodes>::get();
    const double half = (panel.to - panel.from) / 2;
    for (std::size_t n = 0; n < kNodes; ++n) {
      const std::size_t i = n % 2 == 0 ? (kNodes + n) / 2 : (kNodes - n) / 2 - 1;
      const double x = (panel.from + panel.to) / 2 + half * rule.x[i];
      const double mass = half * density(x);
      take(x, mass * rule.weight[i], mass * rule.gauss_weight[i]);
    }
  }

  [[nodiscard]] Values total() const {
    Values sum{};
    for (const Panel& panel : panels) add_to(sum, 1, panel.sum);
    return sum;
  }

  std::vector<Panel> panels;
};

/// Two integrands at one place. The last is positive, and sets the scale of the errors.
using Slice = std::array<double, 2>;

struct AdaptiveMean {
  Slice mean{};
  /// An estimate, relative to the scale.
  double error = 0;
  /// A rule that is nearly as good, on places that `slice` was asked for.
  std::vector<Node> nodes;
};

/// The average over a standard normal variable. It halves the panels of `normal_panels` until the
/// first `judged` integrands settle.
AdaptiveMean adaptive_normal_mean(std::span<const Feature> features,
                                  const std::function<Slice(double)>& slice, std::size_t judged);

}  // namespace learnsweep
