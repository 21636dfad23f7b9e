#include "models/bounds/field_law.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace learnsweep {
namespace {

constexpr double kFieldReach = 8;

std::vector<Node> standard_nodes(const Feature& feature) {
  // An integrand this smooth needs no panels.
  if (feature.width > 2) {
    const std::span<const Node> nodes = hermite_nodes(feature.width > 12 ? 6 : 16);
    return {nodes.begin(), nodes.end()};
  }
  return normal_nodes({&feature, 1}, kFieldReach);
}

/// One component, radius·sin θ, of a uniform point on a sphere. θ has the density cos^(d−2) θ.
std::vector<Node> sphere_nodes(double dimension, double radius, const Feature& feature) {
  if (dimension == 1 || radius == 0) return {{-radius, 0.5}, {radius, 0.5}};
  const double unit = std::min(std::numbers::pi / 2 / kFieldReach, 1 / std::sqrt(dimension - 2));
  const Feature scaled{std::asin(std::clamp(feature.at / radius, -1.0, 1.0)) / unit,
                       std::min(feature.width / (radius * unit), kFieldReach)};
  std::vector<Node> nodes = normal_nodes({&scaled, 1}, kFieldReach);
  double total = 0;
  for (Node& node : nodes) {
    const double sine = std::sin(unit * node.x);
    node.weight *= std::exp((node.x * node.x + (dimension - 2) * std::log1p(-sine * sine)) / 2);
    node.x = radius * sine;
    total += node.weight;
  }
  for (Node& node : nodes) node.weight /= total;
  return nodes;
}

}  // namespace

FieldLaw::FieldLaw(const FieldSetting& setting, bool sphere)
    : size_(static_cast<double>(setting.size)),
      sphere_(sphere),
      mixture_(setting.teacher_field()) {}

std::optional<FieldLaw> FieldLaw::of(const FieldSetting& setting) {
  const InputLaw::Family family = setting.inputs->family();
  if (setting.inputs->reuse() != nullptr) return std::nullopt;
  if (family == InputLaw::Family::other && setting.potential() == nullptr) return std::nullopt;
  return FieldLaw(setting, family == InputLaw::Family::sphere);
}

std::vector<Node> FieldLaw::along(double width) const {
  if (sphere_) return sphere_nodes(size_, std::sqrt(size_), {0, width});
  const double deviation = std::sqrt(mixture_.variance);
  std::vector<Node> nodes;
  for (const Node& mean : mixture_.means) {
    for (const Node& node : standard_nodes({-mean.x / deviation, width / deviation})) {
      nodes.push_back({mean.x + deviation * node.x, mean.weight * node.weight});
    }
  }
  return nodes;
}

std::vector<Node> FieldLaw::across(double b, const Feature& feature) const {
  if (!sphere_) return standard_nodes(feature);
  return sphere_nodes(size_ - 1, std::sqrt(std::max(size_ - b * b, 0.0)), feature);
}

double FieldLaw::across_variance(double b) const {
  return sphere_ ? (size_ - b * b) / (size_ - 1) : 1;
}

std::optional<double> FieldLaw::rest(double b, double z) const {
  if (!sphere_) return std::nullopt;
  return std::max(size_ - b * b - z * z, 0.0);
}

}  // namespace learnsweep
