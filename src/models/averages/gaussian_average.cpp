// With h + σu as the field, the derivatives of ln Z are moments of u under φ(u) P(y|h + σu) / Z:
// g1 = E[u]/σ and g2 = (Var[u] − 1)/σ². So P itself is never differentiated, and may be a step.
#include "models/averages/gaussian_average.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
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
};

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

/// The highest point between 0 and `end`: a scan, since flips make two peaks, then golden sections.
double find_mode(const TiltedNormal& integrand, double end, double resolution) {
  constexpr int kScan = 16;
  const double stride = end / kScan;
  int best = 0;
  double highest = -kInfinity;
  for (int i = 0; i <= kScan; ++i) {
    const double value = integrand.log(i * stride);
    if (value > highest) {
      highest = value;
      best = i;
    }
  }
  double mode = best * stride;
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
  const double place = integrand.likelihood.classifies() ? 0 : integrand.label;
  const double feature = (place - integrand.field) / integrand.deviation;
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
  double scale = 1 / std::max(1.0, std::abs(feature) / 2);
  if (width > 0) scale = std::clamp(width / integrand.deviation, 1e-14, scale + 1e-14);
  surround(feature, 3 * scale);
  if (std::abs(feature) > 3) surround(0, 3);
  if (std::abs(feature) > kReach && width > 0) {
    surround(find_mode(integrand, feature, scale), 3 * std::min(1.0, width / integrand.deviation));
  }
  std::ranges::sort(edges);
  return edges;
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
  if (integrand.deviation < 0.6 * width) {
    if (const auto smooth = smooth_average(integrand, width)) return *smooth;
  }
  return adaptive_average(integrand, panel_edges(integrand, width));
}

Evidence average_across_bends(const Likelihood& likelihood, double label, double field,
                              double variance, std::span<const double> bends) {
  const TiltedNormal integrand{likelihood, label, field, std::sqrt(variance)};
  std::vector<double> edges;
  for (const double bend : bends) {
    // Only the values on both sides of a jump tell where the mass lies.
    const double u = (bend - field) / integrand.deviation;
    if (std::abs(u) < kReach) edges.insert(edges.end(), {u - 1e-9, u + 1e-9});
  }
  if (edges.empty()) return likelihood.averaged(label, field, variance);
  for (const double edge : panel_edges(integrand, likelihood.width())) edges.push_back(edge);
  std::ranges::sort(edges);
  return adaptive_average(integrand, std::move(edges));
}

}  // namespace learnsweep
