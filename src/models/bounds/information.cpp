#include "models/bounds/information.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace learnsweep {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

/// The averages at w = length·B.
struct Averages {
  Information matrices;
  double slope = 0;  ///< of the mean log-likelihood, by the length
};

Averages averages_at(const FieldSetting& setting, const FieldLaw& law, double length) {
  Averages sums{{.best_length = length}};
  for (const Node& node : teacher_nodes(setting, law, length)) {
    const double b = node.x;
    const auto add = [&](Eigenvalues& matrix, double value) {
      matrix.across += value * law.across_variance(b);
      matrix.along += value * b * b;
    };
    for (const Node& outcome : teacher_outcomes(setting, b)) {
      const double weight = node.weight * outcome.weight;
      const Evidence evidence = setting.model->at(outcome.x, length * b);
      sums.slope += weight * evidence.g1 * b;
      add(sums.matrices.curvature, -weight * evidence.g2);
      add(sums.matrices.scatter, weight * evidence.g1 * evidence.g1);
    }
  }
  return sums;
}

/// The nearest maximum of the mean log-likelihood, by Newton's method within a bracket.
Information at_best_length(const FieldSetting& setting, const FieldLaw& law) {
  const double width = setting.model->width();
  const double direction = averages_at(setting, law, 0).slope < 0 ? -1 : 1;
  double low = 0;
  double high = kUnbounded;
  double length = std::min(width, 1.0);
  for (int iteration = 0; iteration < 200 && length < 1e7 * std::max(width, 1.0); ++iteration) {
    const Averages at = averages_at(setting, law, direction * length);
    const double change = direction * at.slope / at.matrices.curvature.along;
    if (std::abs(change) < 1e-11 * (length + width)) return at.matrices;
    (direction * at.slope > 0 ? low : high) = length;
    if (high - low < 1e-11 * (length + width)) return at.matrices;
    const bool inside = length + change > low && length + change < high;
    length = inside ? length + change : high < kUnbounded ? (low + high) / 2 : 2 * length;
  }
  return {kNan, {kNan, kNan}, {kNan, kNan}};
}

/// The likelihood's normaliser depends on |w|. That takes the mean out of the score along B.
Information on_axis(const FieldSetting& setting, const FieldLaw& law) {
  const Averages at = averages_at(setting, law, 1);
  Eigenvalues fisher = at.matrices.scatter;
  fisher.along -= at.slope * at.slope;
  return {1, fisher, fisher};
}

Eigenvalues fisher_matrix(const Likelihood& model, double length) {
  const Feature edge{0, model.classifies() ? std::min(model.width() / length, 2.0) : 2};
  Eigenvalues fisher;
  for (const Node& node : normal_nodes({&edge, 1})) {
    for (const Node& outcome : model.outcomes(length * node.x, 0)) {
      if (outcome.weight == 0) continue;
      const double g1 = model.at(outcome.x, length * node.x).g1;
      const double term = node.weight * outcome.weight * g1 * g1;
      fisher.across += term;
      fisher.along += term * node.x * node.x;
    }
  }
  return fisher;
}

}  // namespace

double bend_width(const FieldSetting& setting, const Likelihood& likelihood) {
  if (const Potential* potential = setting.potential()) return 0.5 / std::abs(potential->signal());
  return likelihood.classifies() ? likelihood.width() : kUnbounded;
}

std::vector<Node> teacher_nodes(const FieldSetting& setting, const FieldLaw& law, double length) {
  const double own = bend_width(setting, *setting.truth);
  const double students = bend_width(setting, *setting.model) / std::abs(length);
  // A step needs only a panel that ends there.
  return law.along(std::min(own > 0 ? own : 1, students));
}

std::vector<Node> teacher_outcomes(const FieldSetting& setting, double field) {
  if (setting.potential() != nullptr) return {{0, 1}};
  std::vector<Node> outcomes = setting.truth->outcomes(field, 0);
  const double noise = setting.truth->width();
  if (setting.truth->is_gaussian() && !setting.model->is_gaussian() && noise > 0) {
    // The teacher's own few nodes serve only for polynomials.
    outcomes = normal_nodes(std::array{Feature{0, setting.model->width() / noise / 2}});
    for (Node& outcome : outcomes) outcome.x = field + noise * outcome.x;
  }
  std::erase_if(outcomes, [](const Node& outcome) { return outcome.weight == 0; });
  return outcomes;
}

Information information(const FieldSetting& setting, const FieldLaw& law) {
  if (setting.potential() != nullptr) return on_axis(setting, law);
  if (!setting.realizable) return at_best_length(setting, law);
  const Eigenvalues fisher = averages_at(setting, law, 1).matrices.scatter;
  return {1, fisher, fisher};
}

FisherTable::FisherTable(const Likelihood& model)
    : width_(model.width()), table_([&model](double u) {
        constexpr double kLeast = std::numeric_limits<double>::min();
        const auto [across, along] = fisher_matrix(model, model.width() * std::expm1(u));
        return std::array{std::log(std::max(across, kLeast)), std::log(std::max(along, kLeast))};
      }) {}

Eigenvalues FisherTable::operator()(double length) const {
  constexpr double kStraightFrom = 14;
  const double u = std::log(1 + length / width_);
  std::array<double, 2> logs = table_(std::min(u, kStraightFrom));
  if (u > kStraightFrom) {
    const std::array<double, 2> before = table_(kStraightFrom - 1);
    for (std::size_t n = 0; n < 2; ++n) logs[n] += (u - kStraightFrom) * (logs[n] - before[n]);
  }
  return {std::exp(logs[0]), std::exp(logs[1])};
}

}  // namespace learnsweep
