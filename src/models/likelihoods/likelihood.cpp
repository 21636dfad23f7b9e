// What a likelihood gets for free from its log-density.
#include "learnsweep/models/likelihood.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/averages/gaussian_average.hpp"

namespace learnsweep {
namespace {

/// Edges of the panels on either side of a real label's centre, in units of its spread.
constexpr std::array kLabelEdges{0.0, 1.0, 2.5, 5.0, 9.0, 16.0, 32.0, 64.0, 128.0, 512.0};

/// The probability of a real label between `from` and `to`.
double mass_between(const Likelihood& likelihood, double field, double from, double to) {
  static const std::vector<Node> unit_panel = [] {
    std::vector<Node> nodes;
    add_panel(nodes, 0, 1);
    return nodes;
  }();
  double sum = 0;
  for (const Node& node : unit_panel) {
    sum += node.weight * std::exp(likelihood.log_density(from + (to - from) * node.x, field));
  }
  return sum * (to - from);
}

/// The label in [from, to] that has the probability `mass` between `from` and itself, by Newton's
/// method within a shrinking bracket.
double invert_mass(const Likelihood& likelihood, double field, double from, double to,
                   double mass) {
  double low = from;
  double high = to;
  double label = (from + to) / 2;
  for (int i = 0; i < 60; ++i) {
    const double excess = mass_between(likelihood, field, from, label) - mass;
    const double change = excess / std::exp(likelihood.log_density(label, field));
    if (std::abs(change) < 1e-9 * (to - from)) return label - change;
    (excess > 0 ? high : low) = label;
    label -= change;
    if (!(label > low && label < high)) label = (low + high) / 2;
  }
  return label;
}

double real_label(const Likelihood& likelihood, double field, double uniform) {
  constexpr std::size_t kSide = kLabelEdges.size() - 1;
  std::array<double, 2 * kSide + 1> edges{};
  for (std::size_t i = 0; i <= kSide; ++i) {
    edges[kSide - i] = field - likelihood.width() * kLabelEdges[i];
    edges[kSide + i] = field + likelihood.width() * kLabelEdges[i];
  }
  std::array<double, 2 * kSide + 1> below{};
  for (std::size_t i = 1; i < edges.size(); ++i) {
    below[i] = below[i - 1] + mass_between(likelihood, field, edges[i - 1], edges[i]);
  }
  const double target = uniform * below.back();
  std::size_t panel = 0;
  while (panel + 2 < edges.size() && below[panel + 1] < target) ++panel;
  return invert_mass(likelihood, field, edges[panel], edges[panel + 1], target - below[panel]);
}

}  // namespace

std::vector<double> Likelihood::bends_for(double label) const {
  std::vector<double> fields = bends();
  for (double& field : fields) field = classifies() ? field : label - field;
  return fields;
}

Evidence Likelihood::at(double label, double field) const {
  // Central differences of sixth order.
  constexpr std::array kFirst{3.0 / 4, -3.0 / 20, 1.0 / 60};
  constexpr std::array kSecond{3.0 / 2, -3.0 / 20, 1.0 / 90};
  const double step = width() / 64;
  Evidence evidence{.log = log_density(label, field)};
  for (std::size_t i = 0; i < kFirst.size(); ++i) {
    const double distance = static_cast<double>(i + 1) * step;
    const double above = log_density(label, field + distance) - evidence.log;
    const double below = log_density(label, field - distance) - evidence.log;
    evidence.g1 += kFirst[i] * (above - below) / step;
    evidence.g2 += kSecond[i] * (above + below) / (step * step);
  }
  return evidence;
}

Evidence Likelihood::averaged(double label, double field, double variance) const {
  if (variance <= 0) {
    return width() > 0 ? at(label, field) : Evidence{.log = log_density(label, field)};
  }
  // Below this, rounding would spoil the quadrature's g2, and all three are linear in v.
  double smallest = 4e-6 * width() * width();
  if (variance < smallest) {
    // They are not, within reach of a bend.
    for (const double bend : bends_for(label))
      smallest = std::min(smallest, std::pow((bend - field) / 9, 2));
  }
  if (!(variance < smallest)) return gaussian_average(*this, label, field, variance);
  const Evidence sharp = at(label, field);
  const Evidence blurred = gaussian_average(*this, label, field, smallest);
  const double share = variance / smallest;
  return {std::lerp(sharp.log, blurred.log, share), std::lerp(sharp.g1, blurred.g1, share),
          std::lerp(sharp.g2, blurred.g2, share)};
}

void Likelihood::slopes(const SlopeArrays& arrays) const {
  for (std::size_t i = 0; i < arrays.count; ++i) {
    const Evidence evidence = arrays.variance[i] == 0 && width() > 0
                                  ? at(arrays.label[i], arrays.field[i])
                                  : averaged(arrays.label[i], arrays.field[i], arrays.variance[i]);
    arrays.g1[i] = evidence.g1;
    arrays.g2[i] = evidence.g2;
  }
}

double Likelihood::label(double field, const LabelNoise& noise) const {
  if (!classifies()) return real_label(*this, field, noise.uniform);
  return noise.uniform < std::exp(log_density(1, field)) ? 1 : -1;
}

void Likelihood::labels(const LaneExample& example, Lanes& labels) const {
  for (std::size_t lane = 0; lane < example.lanes; ++lane) {
    labels[lane] = label(example.along[0][lane],
                         {example.normal[lane], example.uniform[lane], example.flip[lane]});
  }
}

std::vector<Node> Likelihood::outcomes(double field, double variance) const {
  const auto probability = [&](double label) {
    return std::exp(variance > 0 ? averaged(label, field, variance).log
                                 : log_density(label, field));
  };
  if (classifies()) return {{-1, probability(-1)}, {1, probability(1)}};

  const double spread = std::sqrt(variance + width() * width());
  if (spread == 0) return {{field, 1}};
  std::vector<Node> nodes;
  for (const double side : {-spread, spread}) {
    for (std::size_t i = 1; i < kLabelEdges.size(); ++i) {
      const double inner = field + side * kLabelEdges[i - 1];
      const double outer = field + side * kLabelEdges[i];
      if (i > 3 && probability(inner) * spread < 1e-16) break;
      add_panel(nodes, std::min(inner, outer), std::max(inner, outer));
    }
  }
  for (Node& node : nodes) node.weight *= probability(node.x);
  return nodes;
}

}  // namespace learnsweep
