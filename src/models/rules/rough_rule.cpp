#include "models/rules/rough_rule.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/rules/field_learner.hpp"
#include "models/targets/residual_nodes.hpp"

namespace learnsweep {
namespace {

/// `shift` moves the ends of all panels but those at known kinks.
std::vector<FieldNode> trial_nodes(const FieldSetting& setting, const Overlap& overlap,
                                   double learner_width, std::vector<double> kinks,
                                   bool has_label_panels, double shift) {
  const double deviation = std::sqrt(overlap.q());
  for (int n = -3; n <= 3 && shift != 0; ++n) kinks.push_back((n + shift) * deviation);
  if (!has_label_panels) return setting.nodes(overlap, learner_width, kinks);
  const Likelihood& truth = *setting.truth;
  // Given h, the teacher's field has the mean slope·h and this variance.
  const double slope = deviation > 0 ? overlap.r / overlap.q() : 0;
  const double v = deviation > 0 ? overlap.p * overlap.p / overlap.q() : 1;
  const double spread = std::sqrt(v + truth.width() * truth.width());
  if (spread == 0) return setting.nodes(overlap, learner_width, kinks);
  kinks.push_back(0);
  for (double& kink : kinks) kink /= deviation;
  std::vector<FieldNode> nodes;
  for (const Node& u : deviation > 0 ? normal_nodes(as_kinks(kinks)) : std::vector{Node{0, 1}}) {
    const double h = deviation * u.x;
    const double b = slope * h;
    const std::array cuts{h - b, -b, (shift - 1) * spread, shift * spread};
    for (const Node& miss :
         label_panels(truth, b, v, 0, std::span(cuts).first(shift != 0 ? 4 : 2))) {
      const Evidence evidence = truth.averaged(b + miss.x, b, v);
      const double weight = u.weight * miss.weight * std::exp(evidence.log);
      if (weight > 1e-18)
        nodes.push_back({weight, h, b + miss.x, b + v * evidence.g1, v + v * v * evidence.g2});
    }
  }
  return nodes;
}

/// The means of F h, F b and F².
std::array<double, 3> force_moments(const FieldLearner& learner, std::span<const FieldNode> list) {
  Nodes nodes = in_rows(list);
  const Vector ones(nodes.label.size(), 1);
  Vector forces(ones.size());
  Vector unused(ones.size());
  learner.respond({list.size(), 0, 0, nodes.field.column(0).data(), nodes.label.data(), ones.data(),
                   ones.data(), ones.data()},
                  {forces.data(), unused.data()});
  std::array<double, 3> moments{};
  for (std::size_t i = 0; i < list.size(); ++i) {
    moments[0] += list[i].weight * forces[i] * list[i].field;
    moments[1] += list[i].weight * forces[i] * list[i].teacher_mean;
    moments[2] += list[i].weight * forces[i] * forces[i];
  }
  return moments;
}

}  // namespace

std::vector<FieldNode> nodes_for_rough_rule(const FieldSetting& setting, const Overlap& overlap,
                                            double learner_width, std::vector<double> kinks) {
  return trial_nodes(setting, overlap, learner_width, std::move(kinks), true, 0);
}

RuleFit fit_quadrature(const FieldSetting& setting, const FieldLearner& learner) {
  const bool has_real_labels = setting.kind == FieldSetting::Kind::regression;
  const auto error_with = [&](bool has_label_panels) {
    double error = 0;
    for (const Overlap& overlap : {Overlap{0.3, 0.9}, Overlap{0.8, 0.3}, Overlap{2, 1.1}}) {
      const auto moments = [&](bool panels, double shift) {
        return force_moments(learner, trial_nodes(setting, overlap, learner.width(1),
                                                  learner.kinks(), panels, shift));
      };
      const std::array<double, 3> own = moments(has_label_panels, 0);
      const std::array<double, 3> other = moments(has_real_labels, 0.37);
      for (std::size_t n = 0; n < own.size() && own[2] > 0; ++n)
        error = std::max(error, std::abs(own[n] - other[n]) / (n < 2 ? std::sqrt(own[2]) : own[2]));
    }
    return error;
  };
  const double plain = error_with(false);
  return has_real_labels && plain > 1e-5 ? RuleFit{true, error_with(true)} : RuleFit{false, plain};
}

}  // namespace learnsweep
