#include "models/posterior/moments.hpp"

#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/vector_math.hpp"
#include "numerics/adaptive.hpp"

namespace learnsweep {
namespace {

/// A term whose scale is this much smaller, as a logarithm, changes no digit of a sum.
constexpr double kVanishing = 100;
/// Rounding can keep an integral from settling. This bounds the time that it then takes.
constexpr int kMaxHalvings = 60;

using PanelRule = KronrodRule<kPanelNodes>;

struct Panel {
  double from;
  double to;
  Moments value;
  double log_mass = 0;
  double error = 0;  ///< a logarithm too

  [[nodiscard]] PanelValues nodes() const {
    PanelValues nodes{};
    std::ranges::copy(PanelRule::get().x, nodes.begin());
    for (double& x : nodes) x = (from + to) / 2 + x * (to - from) / 2;
    return nodes;
  }

  /// Takes the sum with the rule's weights, and the integrand's values on the scale of that sum.
  void finish(const Moments& sum, const PanelValues& masses) {
    const PanelRule& rule = PanelRule::get();
    // The two rules can agree by chance on one moment, but hardly on two.
    double zeroth = 0;
    double first = 0;
    for (std::size_t i = 0; i < kPanelNodes; ++i) {
      const double excess = (rule.weight[i] - rule.gauss_weight[i]) * masses[i];
      zeroth += excess;
      first += excess * rule.x[i];
    }
    value = sum;
    value.log_scale += std::log((to - from) / 2) - kLogSqrtTwoPi;
    log_mass = value.log_mass();
    error = value.log_scale + std::log(std::abs(zeroth) + std::abs(first));
  }
};

template <class PanelOver>
Moments sum_over_panels(const Range& range, const PanelOver& panel_over) {
  std::vector<Panel> panels;
  panels.reserve(2 * range.edges.size());
  for (std::size_t i = 1; i < range.edges.size(); ++i)
    panels.push_back(panel_over(range.edges[i - 1], range.edges[i]));
  const double log_tolerance = std::log(range.tolerance);
  refine_panels(panels, kMaxHalvings, panel_over, [&](const Panel& worst) {
    const double largest = std::ranges::max_element(panels, {}, &Panel::log_mass)->log_mass;
    // A logarithm that is huge has too few digits left for the usual tolerance.
    const double allowed = std::abs(largest) < 1e9
                               ? log_tolerance
                               : std::log(range.tolerance + 1e-14 * std::abs(largest));
    return !(worst.error - largest > allowed);
  });
  Moments total;
  for (const Panel& panel : panels) total.add(panel.value);
  return total;
}

}  // namespace

Triple orthonormal(Triple v, const Triples& axes, Eigen::Index count) {
  for (int pass = 0; pass < 2; ++pass) {
    for (Eigen::Index k = 0; k < count; ++k) v -= v.dot(axes.row(k)) * axes.row(k);
    v *= 1 / v.norm();
  }
  return v;
}

void Moments::add(const Moments& other, double weight) {
  if (other.log_scale < log_scale - kVanishing) return;
  double own = 1;
  if (other.log_scale > log_scale) {
    own = log_scale < other.log_scale - kVanishing ? 0 : std::exp(log_scale - other.log_scale);
    log_scale = other.log_scale;
  } else if (other.log_scale != log_scale) {
    weight *= std::exp(other.log_scale - log_scale);
  }
  mass = own * mass + weight * other.mass;
  first = own * first + weight * other.first;
  second = own * second + weight * other.second;
}

void Moments::fix(Eigen::Index axis, double value) {
  first[axis] = value * mass;
  second.row(axis) = second.col(axis) = value * first;
}

Moments Moments::mapped(const Triple& shift, const Triples& matrix) const {
  const Triple turned = matrix * first;
  Moments result{log_scale, mass, turned + mass * shift};
  for (Eigen::Index i = 0; i < kMaxFields; ++i) {
    const Triple quadratic = matrix * Triple(second * matrix.row(i).transpose());
    result.second.row(i) = quadratic + turned[i] * shift + shift[i] * result.first;
  }
  return result;
}

double Moments::log_mass() const {
  return log_scale + std::log(mass);
}

Range Range::between(Eigen::Index axis, double from, double to, std::span<const Feature> features) {
  Range range{axis};
  range.edges.reserve(9 + 7 * features.size());
  range.edges = {from, to};
  const auto add_edges = [&](const Feature& feature, double limit) {
    for (const double widths : {0, -3, 3, -9, 9, -40, 40}) {
      const double offset = widths * feature.width;
      const double edge = feature.at + offset;
      if (std::abs(offset) < limit && edge > from && edge < to) range.edges.push_back(edge);
    }
  };
  add_edges({0, 1}, std::numeric_limits<double>::infinity());
  for (const Feature& feature : features) add_edges(feature, 3);
  std::ranges::sort(range.edges);
  range.edges.erase(std::unique(range.edges.begin(), range.edges.end()), range.edges.end());
  return range;
}

Moments integrate(const Range& range, const std::function<Moments(double)>& slice) {
  const auto& weights = PanelRule::get().weight;
  return sum_over_panels(range, [&](double from, double to) {
    Panel panel{from, to};
    const PanelValues nodes = panel.nodes();
    PanelValues masses{};
    Moments sum;
    for (std::size_t i = 0; i < kPanelNodes; ++i) {
      Moments part = slice(nodes[i]);
      part.fix(range.axis, nodes[i]);
      part.log_scale -= nodes[i] * nodes[i] / 2;
      masses[i] = part.log_mass();
      sum.add(part, weights[i]);
    }
    for (std::size_t i = 0; i < kPanelNodes; ++i) masses[i] = std::exp(masses[i] - sum.log_scale);
    panel.finish(sum, masses);
    return panel;
  });
}

Moments integrate_last(const Range& range,
                       const std::function<PanelValues(const PanelValues&)>& log_density) {
  const auto& weights = PanelRule::get().weight;
  return sum_over_panels(range, [&](double from, double to) {
    Panel panel{from, to};
    const PanelValues nodes = panel.nodes();
    PanelValues masses = log_density(nodes);
    Moments sum;
    for (std::size_t i = 0; i < kPanelNodes; ++i) {
      masses[i] -= nodes[i] * nodes[i] / 2;
      sum.log_scale = std::max(sum.log_scale, masses[i]);
    }
    for (std::size_t i = 0; i < masses.size(); i += kPackSize) {
      store(&masses[i], clamped_exp(load(&masses[i]) - sum.log_scale));
    }
    double first = 0;
    double second = 0;
    for (std::size_t i = 0; i < kPanelNodes; ++i) {
      const double mass = weights[i] * masses[i];
      sum.mass += mass;
      first += mass * nodes[i];
      second += mass * nodes[i] * nodes[i];
    }
    sum.first[range.axis] = first;
    sum.second(range.axis, range.axis) = second;
    panel.finish(sum, masses);
    return panel;
  });
}

}  // namespace learnsweep
