#include "models/rules/rough_rule.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/rules/field_learner.hpp"

namespace learnsweep {
namespace {

/// `shift` moves the ends of all panels but those at known kinks.
std::vector<FieldNode> trial_nodes(const FieldSetting& setting, const Overlap& overlap,
                                   const FieldLearner& learner, bool has_label_panels,
                                   double shift) {
  FieldIntegrand integrand{.width = learner.width(1), .kinks = learner.kinks()};
  for (int n = -3; n <= 3 && shift != 0; ++n)
    integrand.kinks.push_back((n + shift) * std::sqrt(overlap.q()));
  if (has_label_panels) integrand = with_label_panels(integrand.kinks, shift);
  return field_nodes(setting, overlap, integrand).nodes;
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

FieldIntegrand with_label_panels(std::vector<double> kinks, double shift) {
  kinks.push_back(0);
  const auto kinks_along = [kinks, shift](const FieldIntegrand::Line& line) {
    const auto [h, y] = line.from;
    const auto [along_field, along_label] = line.direction;
    std::vector<double> places;
    if (along_field != 0) {
      for (const double kink : kinks) places.push_back((kink - h) / along_field);
      return places;
    }
    places = {(h - y) / along_label, -y / along_label};
    if (shift != 0) places.insert(places.end(), {shift - 1, shift});
    return places;
  };
  return {.layout = FieldIntegrand::Layout::in_the_plane, .kinks_along = kinks_along};
}

RuleFit fit_quadrature(const FieldSetting& setting, const FieldLearner& learner) {
  const bool has_real_labels = setting.kind == FieldSetting::Kind::regression;
  const auto error_with = [&](bool has_label_panels) {
    double error = 0;
    for (const Overlap& overlap : {Overlap{0.3, 0.9}, Overlap{0.8, 0.3}, Overlap{2, 1.1}}) {
      const auto moments = [&](bool panels, double shift) {
        return force_moments(learner, trial_nodes(setting, overlap, learner, panels, shift));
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
