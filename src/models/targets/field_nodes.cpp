// The average over one example as N → ∞. The fields b and h are then jointly normal, and given h
// and y the first two moments of b follow from the teacher's own g1 and g2.
#include <algorithm>
#include <cmath>

#include "learnsweep/models/field_setting.hpp"
#include "models/averages/evidence_table.hpp"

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
  for (const Node& y : truth.outcomes(0, v)) {
    const Evidence evidence = truth.averaged(y.x, 0, v);
    centred.push_back({y.weight, 0, y.x, v * evidence.g1, v + v * v * evidence.g2});
  }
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
      nodes.push_back({u.weight * probability, pair.spread * u.x, label, b + v * evidence.g1,
                       v + v * v * evidence.g2});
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

}  // namespace

std::vector<FieldNode> FieldSetting::nodes(const Overlap& overlap, double learner_width,
                                           std::span<const double> kinks) const {
  if (kind == Kind::no_teacher || kind == Kind::axis)
    return unlabelled_nodes(teacher_field(), overlap, learner_width, kinks);
  if (clusters) return cluster_nodes(*clusters, overlap, learner_width, kinks);
  return labelled_nodes(*truth, overlap, learner_width, kinks);
}

}  // namespace learnsweep
