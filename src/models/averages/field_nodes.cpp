// The average over one example as N → ∞. The fields b and h are then jointly normal, and given h
// and y the first two moments of b follow from the teacher's own g1 and g2.
#include "models/averages/field_nodes.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "models/averages/evidence_table.hpp"
#include "numerics/adaptive.hpp"

namespace learnsweep {
namespace {

/// The student's field h = mean + spread·u for a standard normal u, and b's law given u.
struct FieldPair {
  FieldPair(const Overlap& overlap, double teacher_mean, double teacher_variance)
      : mean(overlap.r * teacher_mean),
        spread(std::hypot(overlap.r * std::sqrt(teacher_variance), overlap.p)),
        slope(spread > 0 ? overlap.r * teacher_variance / spread : 0),
        variance(spread > 0 ? teacher_variance * std::pow(overlap.p / spread, 2)
                            : teacher_variance) {}

  /// Nodes in u that resolve h = 0, for a learner and a teacher with structure of these widths.
  [[nodiscard]] std::vector<Node> nodes(double learner_width, double teacher_width,
                                        std::span<const double> kinks) const {
    if (spread == 0) return {{0, 1}};
    double width = std::min(teacher_width / std::abs(slope), 2.0);
    // Structure far narrower than the rest has no weight, and acts as a kink.
    if (learner_width > 1e-5 * width * spread) width = std::min(width, learner_width / spread);
    std::vector<Feature> features{{-mean / spread, 1.5 * width}};
    for (const double kink : kinks) features.push_back({(kink - mean) / spread, 0});
    return normal_nodes(features);
  }

  double mean;
  double spread;
  double slope;     ///< of E[b|u]
  double variance;  ///< Var[b|u]
};

/// The node of one label, where b was normal with this mean and variance before it was seen.
FieldNode given_label(double weight, double field, double label, double mean, double variance,
                      const Evidence& evidence) {
  return {weight, field, label, mean + variance * evidence.g1,
          variance + variance * variance * evidence.g2};
}

std::vector<FieldNode> unlabelled_nodes(const Potential::Mixture& teacher, const Overlap& overlap,
                                        double learner_width, std::span<const double> kinks) {
  std::vector<FieldNode> nodes;
  for (const Node& component : teacher.means) {
    const FieldPair pair(overlap, component.x, teacher.variance);
    for (const Node& u : pair.nodes(learner_width, 1e300, kinks)) {
      nodes.push_back({component.weight * u.weight, pair.mean + pair.spread * u.x, 0,
                       component.x + pair.slope * u.x, pair.variance});
    }
  }
  return nodes;
}

std::vector<FieldNode> cluster_nodes(const FieldSetting::TwoClusters& clusters,
                                     const Overlap& overlap, double learner_width,
                                     std::span<const double> kinks) {
  std::vector<FieldNode> nodes;
  for (const double side : {-1.0, 1.0}) {
    const Potential::Mixture cluster{{{side * clusters.signal, 0.5}}, 1};
    for (FieldNode node : unlabelled_nodes(cluster, overlap, learner_width, kinks)) {
      node.label = side;
      nodes.emplace_back(node).weight *= 1 - clusters.flip;
      node.label = -side;
      if (clusters.flip > 0) nodes.emplace_back(node).weight *= clusters.flip;
    }
  }
  return nodes;
}

/// For additive noise, whose outcomes are the same around every b.
std::vector<FieldNode> additive_nodes(const Likelihood& truth, const FieldPair& pair,
                                      std::span<const Node> fields) {
  const double v = pair.variance;
  std::vector<FieldNode> centred;
  for (const Node& y : truth.outcomes(0, v))
    centred.push_back(given_label(y.weight, 0, y.x, 0, v, truth.averaged(y.x, 0, v)));
  std::vector<FieldNode> nodes;
  nodes.reserve(fields.size() * centred.size());
  for (const Node& u : fields) {
    const double b = pair.slope * u.x;
    for (const FieldNode& node : centred) {
      nodes.push_back({u.weight * node.weight, pair.spread * u.x, b + node.label,
                       b + node.teacher_mean, node.teacher_variance});
    }
  }
  return nodes;
}

std::vector<FieldNode> labelled_nodes(const Likelihood& truth, const Overlap& overlap,
                                      double learner_width, std::span<const double> kinks) {
  const FieldPair pair(overlap, 0, 1);
  const double v = pair.variance;
  // A real label moves with b, and leaves no structure at h = 0.
  const bool sharp = truth.classifies();
  const double teacher_width = sharp ? std::hypot(std::sqrt(v), truth.width()) : 1e300;

  const std::vector<Node> fields = pair.nodes(sharp ? learner_width : 0, teacher_width, kinks);
  if (is_additive(truth)) return additive_nodes(truth, pair, fields);
  std::vector<FieldNode> nodes;
  nodes.reserve(2 * fields.size());
  for (const Node& u : fields) {
    const double b = pair.slope * u.x;
    const auto add = [&](double label, double probability, const Evidence& evidence) {
      nodes.push_back(
          given_label(u.weight * probability, pair.spread * u.x, label, b, v, evidence));
    };
    if (!sharp) {
      for (const Node& y : truth.outcomes(b, v)) add(y.x, y.weight, truth.averaged(y.x, b, v));
      continue;
    }
    // One evaluation serves both labels, since their Z add up to 1. The rarer keeps its digits.
    const double rare_label = b > 0 ? -1 : 1;
    const Evidence rare = truth.averaged(rare_label, b, v);
    const double probability = std::exp(rare.log);
    if (probability > 0) add(rare_label, probability, rare);
    if (probability >= 1) continue;
    const double odds = probability / (1 - probability);
    const double g1 = probability > 0 ? -odds * rare.g1 : 0;
    const double g2 = probability > 0 ? -odds * (rare.g2 + rare.g1 * rare.g1) - g1 * g1 : 0;
    add(-rare_label, 1 - probability, {0, g1, g2});
  }
  return nodes;
}

/// Nodes for an integral over a real label's distance from `field`, which has this variance. Panels
/// double in length from the finest structure to where the labels end, and are cut at `kinks`.
std::vector<Node> label_panels(const Likelihood& truth, double field, double variance,
                               double learner_width, std::span<const double> kinks) {
  const double spread = std::sqrt(variance + truth.width() * truth.width());
  // The field's own variance rounds off any kink of the noise's density.
  const double rounding = truth.is_gaussian() ? spread : std::sqrt(variance);
  const double finest =
      std::max(std::min(rounding, learner_width > 0 ? learner_width : spread), 1e-4 * spread);
  const int halvings = static_cast<int>(std::max(std::log2(spread / finest), 0.0));
  std::vector<double> edges{0};
  for (const double side : {-spread, spread}) {
    for (int power = -halvings; std::ldexp(1, power) <= kLabelReach; ++power) {
      edges.push_back(std::ldexp(side, power));
      if (power > 2 &&
          std::exp(truth.averaged(field + edges.back(), field, variance).log) * spread < 1e-14)
        break;
    }
  }
  const auto [low, high] = std::ranges::minmax(edges);
  for (const double kink : kinks) edges.push_back(std::clamp(kink, low, high));
  std::ranges::sort(edges);
  std::vector<Node> nodes;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    if (edges[i] - edges[i - 1] > 1e-12 * spread) add_panel(nodes, edges[i - 1], edges[i]);
  }
  return nodes;
}

/// The residual y − h is the gap g = b − h plus noise. Given the residual, the first two moments of
/// g follow from the teacher's g1 and g2, and those of b and h from their regressions on g. The
/// increments are linear in b and h, so two nodes with those moments serve for each residual.
std::vector<FieldNode> residual_nodes(const Likelihood& truth, const Overlap& overlap,
                                      double learner_width, std::span<const double> kinks) {
  const auto [r, p] = overlap;
  const double v = (1 - r) * (1 - r) + p * p;
  if (v == 0 && truth.width() == 0) return {{1, 0, 0, 0, 0}};
  if (!std::isfinite(v)) return {{v, v, v, v, v}};
  // b = slope·g + an independent part
  const double slope = v > 0 ? (1 - r) / v : 0;
  const double independent = v > 0 ? p * p / v : 1;

  std::vector<FieldNode> nodes;
  for (const Node& residual : label_panels(truth, 0, v, learner_width, kinks)) {
    const Evidence evidence = truth.averaged(residual.x, 0, v);
    const double weight = residual.weight * std::exp(evidence.log);
    if (weight == 0) continue;
    const double gap = v * evidence.g1;
    const double gap_variance = std::max(v + v * v * evidence.g2, 0.0);
    const double field_variance = (slope - 1) * (slope - 1) * gap_variance + independent;
    const double covariance = slope * (slope - 1) * gap_variance + independent;
    const double deviation = std::sqrt(field_variance);
    const double shift = deviation > 0 ? covariance / deviation : 0;
    const double left =
        deviation > 0 ? independent * gap_variance / field_variance : slope * slope * gap_variance;
    for (const double side : {-1.0, 1.0}) {
      const double field = (slope - 1) * gap + side * deviation;
      nodes.push_back({weight / 2, field, field + residual.x, slope * gap + side * shift, left});
    }
  }
  return nodes;
}

/// Given h, and the normal law of b.
std::vector<FieldNode> over_labels(const Likelihood& truth, const FieldIntegrand& integrand,
                                   double field, double mean, double variance) {
  const double spread = std::sqrt(variance + truth.width() * truth.width());
  if (spread == 0) return {{1, field, mean, mean, 0}};
  std::vector<double> kinks =
      integrand.kinks_along({{field, mean}, {0, spread}, truth.is_gaussian()});
  for (double& kink : kinks) kink *= spread;
  const std::vector<Node> misses = label_panels(truth, mean, variance, 0, kinks);
  std::vector<FieldNode> nodes;
  nodes.reserve(misses.size());
  for (const Node& miss : misses) {
    const Evidence evidence = truth.averaged(mean + miss.x, mean, variance);
    nodes.push_back(given_label(miss.weight * std::exp(evidence.log), field, mean + miss.x, mean,
                                variance, evidence));
  }
  return nodes;
}

FieldNodes plane_nodes(const Likelihood& truth, const Overlap& overlap,
                       const FieldIntegrand& integrand) {
  const double spread = std::sqrt(overlap.q());
  if (spread == 0) return {over_labels(truth, integrand, 0, 0, 1)};
  const double slope = overlap.r / spread;
  const double variance = std::pow(overlap.p / spread, 2);
  std::vector<Feature> features = as_kinks(integrand.kinks_along({{0, 0}, {spread, slope}, true}));
  const auto labels_at = [&](double u) {
    return over_labels(truth, integrand, spread * u, slope * u, variance);
  };
  FieldNodes result;
  const auto add = [&](double weight, const std::vector<FieldNode>& labels) {
    for (const FieldNode& node : labels) {
      if (weight * node.weight > 1e-22) result.nodes.emplace_back(node).weight *= weight;
    }
  };
  if (!integrand.values) {
    for (const Node& u : normal_nodes(features)) add(u.weight, labels_at(u.x));
    return result;
  }

  // The average over the labels rounds a kink off, but leaves one where two kinks meet.
  const double blur = std::hypot(overlap.p / spread, truth.width()) / (spread + std::abs(slope));
  for (Feature& feature : features) feature.width = 2 * blur;
  std::map<double, std::vector<FieldNode>> slices;
  const auto slice = [&](double u) {
    const std::vector<FieldNode>& nodes = slices[u] = labels_at(u);
    const std::vector<double> values = integrand.values(nodes);
    Slice sum{};
    for (std::size_t i = 0; i < nodes.size(); ++i)
      add_to(sum, nodes[i].weight, {values[i], std::abs(values[i])});
    return sum;
  };
  const AdaptiveMean outer = adaptive_normal_mean(features, slice, 2);
  result.error = outer.error;
  for (const Node& u : outer.nodes) add(u.weight, slices[u.x]);
  return result;
}

}  // namespace

FieldNodes field_nodes(const FieldSetting& setting, const Overlap& overlap,
                       const FieldIntegrand& integrand) {
  using enum FieldIntegrand::Layout;
  const double width = integrand.width;
  const std::span<const double> kinks = integrand.kinks;
  if (integrand.layout == in_the_plane) return plane_nodes(*setting.truth, overlap, integrand);
  if (integrand.layout == along_residual)
    return {residual_nodes(*setting.truth, overlap, width, kinks)};
  if (setting.kind == FieldSetting::Kind::no_teacher || setting.kind == FieldSetting::Kind::axis)
    return {unlabelled_nodes(setting.teacher_field(), overlap, width, kinks)};
  if (setting.clusters) return {cluster_nodes(*setting.clusters, overlap, width, kinks)};
  return {labelled_nodes(*setting.truth, overlap, width, kinks)};
}

}  // namespace learnsweep
