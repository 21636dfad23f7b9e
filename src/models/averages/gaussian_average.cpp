// With h + σu as the field, the derivatives of ln Z are moments of u under φ(u) P(y|h + σu) / Z:
// g1 = E[u]/σ and g2 = (Var[u] − 1)/σ². So P itself is never differentiated, and may be a step.
#include "models/averages/gaussian_average.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
#include <span>
#include <vector>

#include "learnsweep/numerics/special.hpp"
#include "numerics/adaptive.hpp"

namespace learnsweep {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
/// Parts of the integrand this far below its peak, in the logarithm, are dropped.
constexpr double kNegligible = 33;
/// The normal density alone is negligible beyond this.
constexpr double kReach = 8.5;

struct TiltedNormal {
  const Likelihood& likelihood;
  double label;
  double field;
  double deviation;

  [[nodiscard]] double log_likelihood(double u) const {
    return likelihood.log_density(label, field + deviation * u);
  }
  [[nodiscard]] double log(double u) const { return log_likelihood(u) - 0.5 * u * u; }
  /// The u at which a regular likelihood bends.
  [[nodiscard]] double usual_feature() const {
    return ((likelihood.classifies() ? 0 : label) - field) / deviation;
  }
};

/// The distance in u over which the normal density changes.
double normal_scale(double u) {
  return 1 / std::max(1.0, std::abs(u) / 2);
}

/// Sums P/P(h) − 1, whose moments vanish with σ, so that g2 does not drown in rounding.
Evidence hermite_average(const TiltedNormal& integrand, double log_centre, int order) {
  double mass = 1;
  double first = 0;
  double curvature = 0;
  for (const Node& node : hermite_nodes(order)) {
    const double excess = node.weight * std::expm1(integrand.log_likelihood(node.x) - log_centre);
    mass += excess;
    first += excess * node.x;
    curvature += excess * (node.x * node.x - 1);
  }
  const double sigma = integrand.deviation;
  const double g1 = first / (mass * sigma);
  return {log_centre + std::log(mass), g1, curvature / (mass * sigma * sigma) - g1 * g1};
}

/// For a likelihood that is wide against σ. Empty if two rules disagree, as at a kink.
std::optional<Evidence> smooth_average(const TiltedNormal& integrand, double width) {
  const double ratio = integrand.deviation / width;
  const int order = ratio < 0.02 ? 4 : ratio < 0.15 ? 8 : 16;
  const double log_centre = integrand.log_likelihood(0);
  const Evidence coarse = hermite_average(integrand, log_centre, order);
  const Evidence fine = hermite_average(integrand, log_centre, order + order / 2);
  const double tolerance = 1e-8 + 16 * kEpsilon * std::abs(log_centre) / (ratio * ratio);
  const double difference =
      std::abs(fine.g1 - coarse.g1) * width + std::abs(fine.g2 - coarse.g2) * width * width;
  if (difference < tolerance) return fine;
  return std::nullopt;
}

/// The highest point from `begin` to `end`: a scan, since flips make two peaks, then golden
/// sections.
double find_mode(const TiltedNormal& integrand, double begin, double end, double resolution) {
  constexpr int kScan = 16;
  const double stride = (end - begin) / kScan;
  int best = 0;
  double highest = -kInfinity;
  for (int i = 0; i <= kScan; ++i) {
    const double value = integrand.log(begin + i * stride);
    if (value > highest) {
      highest = value;
      best = i;
    }
  }
  double mode = begin + best * stride;
  double near = mode - stride;
  double far = mode + stride;
  for (int i = 0; i < 100 && std::abs(far - near) > resolution; ++i) {
    if (std::abs(far - mode) < std::abs(near - mode)) std::swap(near, far);
    const double trial = mode + (2 - std::numbers::phi) * (far - mode);
    const double value = integrand.log(trial);
    if (value > highest) {
      highest = value;
      near = mode;
      mode = trial;
    } else {
      far = trial;
    }
  }
  return mode;
}

/// Panel edges, close enough to every peak that their values tell where the mass lies.
std::vector<double> panel_edges(const TiltedNormal& integrand, double width) {
  const double feature = integrand.usual_feature();
  const double low = std::min(feature, 0.0) - kReach;
  const double high = std::max(feature, 0.0) + kReach;
  std::vector<double> edges{low, high};
  edges.reserve(32);
  const auto surround = [&](double centre, double first) {
    edges.push_back(centre);
    for (double distance = first; distance < 2 * kReach; distance *= 4) {
      if (centre - distance > low) edges.push_back(centre - distance);
      if (centre + distance < high) edges.push_back(centre + distance);
    }
  };
  double scale = normal_scale(feature);
  if (width > 0) scale = std::clamp(width / integrand.deviation, 1e-14, scale + 1e-14);
  surround(feature, 3 * scale);
  if (std::abs(feature) > 3) surround(0, 3);
  if (std::abs(feature) > kReach && width > 0) {
    surround(find_mode(integrand, 0, feature, scale),
             3 * std::min(1.0, width / integrand.deviation));
  }
  std::ranges::sort(edges);
  return edges;
}

/// Only the values on both sides of a jump tell where the mass lies.
struct BendSide {
  double u;
  double direction;  ///< away from the bend
  double log_likelihood;
};

/// Of the bends that matter. Even a distant one does, if the label is far likelier there.
std::vector<BendSide> bend_sides(const TiltedNormal& integrand) {
  std::vector<BendSide> sides;
  for (const double bend : integrand.likelihood.bends_for(integrand.label)) {
    const double offset = 1e-10 * integrand.deviation + 1e-12 * (1 + std::abs(bend));
    for (const double direction : {-1.0, 1.0}) {
      const double u = (bend + direction * offset - integrand.field) / integrand.deviation;
      sides.push_back({u, direction, integrand.log_likelihood(u)});
    }
  }
  if (sides.empty()) return sides;
  double peak = integrand.log(0);
  double likeliest = std::fmax(peak, integrand.log_likelihood(integrand.usual_feature()));
  for (const auto& [u, direction, log_likelihood] : sides) {
    peak = std::fmax(peak, log_likelihood - 0.5 * u * u);
    likeliest = std::fmax(likeliest, log_likelihood);
  }
  std::erase_if(sides, [&](const BendSide& side) {
    return std::abs(side.u) > kReach && likeliest - 0.5 * side.u * side.u < peak - kNegligible;
  });
  return sides;
}

/// Adds edges that approach a bend, until the last panel's nodes cannot miss a layer beside it.
void close_in_on_bend(const TiltedNormal& integrand, const BendSide& side,
                      std::vector<double>& edges) {
  edges.push_back(side.u);
  const auto change = [&](double distance) {
    return std::abs(integrand.log_likelihood(side.u + side.direction * distance) -
                    side.log_likelihood);
  };
  for (double distance = 12 * normal_scale(side.u); distance > 1e-9; distance /= 4) {
    const double whole = change(distance);
    // There is no probability on this side.
    if (std::isnan(whole)) return;
    edges.push_back(side.u + side.direction * distance);
    if (whole < 12 && change(distance / 256) <= whole / 64 + 1e-10) return;
  }
}

/// Adds edges around the bends, and around the peaks that may lie far from any of them.
void add_bend_edges(const TiltedNormal& integrand, std::span<const BendSide> sides,
                    std::vector<double>& edges) {
  std::vector<double> places{0};
  for (const BendSide& side : sides) {
    close_in_on_bend(integrand, side, edges);
    places.push_back(side.u);
  }
  std::ranges::sort(places);
  for (std::size_t i = 1; i < places.size(); ++i) {
    if (places[i] - places[i - 1] < kReach) continue;
    const double mode = find_mode(integrand, places[i - 1], places[i], 1);
    edges.insert(edges.end(), {mode - kReach, mode, mode + kReach});
  }
  std::ranges::sort(edges);
}

Evidence adaptive_average(const TiltedNormal& integrand, std::vector<double> edges) {
  std::vector<double> logs(edges.size());
  std::ranges::transform(edges, logs.begin(), [&](double u) { return integrand.log(u); });
  // An unbounded likelihood can push the mass past the ends.
  for (int i = 0; i < 100; ++i) {
    const double floor = std::ranges::max(logs) - kNegligible;
    if (logs.front() > floor) {
      edges.insert(edges.begin(), edges.front() - 4);
      logs.insert(logs.begin(), integrand.log(edges.front()));
    } else if (logs.back() > floor) {
      edges.push_back(edges.back() + 4);
      logs.push_back(integrand.log(edges.back()));
    } else {
      break;
    }
  }

  const auto peak = static_cast<std::size_t>(std::ranges::max_element(logs) - logs.begin());
  if (logs[peak] == -kInfinity) return {-kInfinity, 0, 0};
  const double centre = edges[peak];
  const double log_peak = logs[peak];
  AdaptiveIntegral<3> integral;
  integral.panels.reserve(2 * edges.size());
  for (std::size_t i = 1; i < edges.size(); ++i) {
    if (edges[i - 1] < edges[i] && std::max(logs[i - 1], logs[i]) > log_peak - kNegligible)
      integral.cover(edges[i - 1], edges[i]);
  }
  const auto [mass, first, second] =
      integral.integrate([&](double u) { return std::exp(integrand.log(u) - log_peak); },
                         [&](double u) {
                           return std::array{1.0, u - centre, (u - centre) * (u - centre)};
                         },
                         {.tolerance = 2e-9 + 16 * kEpsilon * std::abs(log_peak),
                          .judged = 1,
                          .scale = 0,
                          .most_halvings = 400});
  const double mean = first / mass;
  const double sigma = integrand.deviation;
  return {log_peak - kLogSqrtTwoPi + std::log(mass), (centre + mean) / sigma,
          (second / mass - mean * mean - 1) / (sigma * sigma)};
}

}  // namespace

Evidence gaussian_average(const Likelihood& likelihood, double label, double field,
                          double variance) {
  if (!std::isfinite(label + field + variance)) {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    return {kNan, kNan, kNan};
  }
  const TiltedNormal integrand{likelihood, label, field, std::sqrt(variance)};
  const double width = likelihood.width();
  const std::vector<BendSide> sides = bend_sides(integrand);
  if (sides.empty() && integrand.deviation < 0.6 * width) {
    if (const auto smooth = smooth_average(integrand, width)) return *smooth;
  }
  std::vector<double> edges = panel_edges(integrand, width);
  if (!sides.empty()) add_bend_edges(integrand, sides, edges);
  return adaptive_average(integrand, std::move(edges));
}

}  // namespace learnsweep
