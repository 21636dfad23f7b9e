#include "models/targets/formula_nodes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "models/averages/evidence_table.hpp"
#include "models/averages/evidence_time.hpp"
#include "models/targets/residual_nodes.hpp"
#include "numerics/adaptive.hpp"

namespace learnsweep {
namespace {

using formula::Op;

constexpr formula::Variables kExample(0b11);
/// For one average; they take 80 MB.
constexpr std::size_t kMostFormulaNodes = 2'000'000;

}  // namespace

FormulaNodes::Method FormulaNodes::method_for(const FieldSetting& setting,
                                              const Expression& expression) {
  // Gaussian labels have eight nodes, which are exact for the fourth power of a cubic.
  if (setting.kind != FieldSetting::Kind::regression ||
      expression.graph.degree(expression.root, formula::Variables().set(kLabel)) <= 3) {
    return Method::along_field;
  }
  return is_additive(*setting.truth) && sees_only_residual(expression) ? Method::along_residual
                                                                       : Method::in_the_plane;
}

double FormulaNodes::seconds(const FieldSetting& setting, const Expression& expression) {
  const Method method = method_for(setting, expression);
  const double each =
      1e-9 * (30 + formula::Program(expression.graph, expression.root).nanoseconds());
  const double evidence = std::min(evidence_seconds(*setting.truth, true), 1e-7);
  if (method == Method::in_the_plane) return 200 * (2e-6 + 100 * (each + evidence));
  const bool has_many =
      method == Method::along_field && setting.kind == FieldSetting::Kind::regression;
  return 4e-6 + 120 * (evidence + (has_many ? 8 : 2) * each);
}

FormulaNodes::FormulaNodes(FieldSetting setting, const Expression& expression,
                           std::size_t variables)
    : setting_(std::move(setting)),
      method_(method_for(setting_, expression)),
      is_low_polynomial_(expression.graph.degree(expression.root, kExample, true) <= 3),
      program_(expression.graph, expression.root),
      partitioner_(expression.graph, expression.root, variables, kExample, &budget_) {}

FormulaNodes::Result FormulaNodes::at(const Overlap& overlap, std::span<const double> values) {
  values_.assign(values.begin(), values.end());
  result_ = {};
  if (!std::isfinite(overlap.q())) return {setting_.nodes(overlap, 0)};
  budget_ = {};
  node_count_ = 0;
  try {
    result_.nodes = method_ == Method::along_field      ? along_field(overlap)
                    : method_ == Method::along_residual ? along_residual(overlap)
                                                        : in_the_plane(overlap);
    if (method_ != Method::in_the_plane) count_nodes(result_.nodes.size());
  } catch (const AverageGivenUp&) {
    return {setting_.nodes(overlap, 0), HUGE_VAL, HUGE_VAL};
  }
  if (!is_low_polynomial_) check_tails();
  return std::move(result_);
}

void FormulaNodes::count_nodes(std::size_t count) {
  node_count_ += count;
  if (node_count_ > kMostFormulaNodes) throw AverageGivenUp();
  budget_.spend(static_cast<double>(count) * (100 + program_.nanoseconds()));
}

std::vector<double> FormulaNodes::values_at(std::span<const FieldNode> nodes) const {
  std::vector<Lanes> arrays(values_.size());
  std::vector<const double*> variables(values_.size());
  for (std::size_t n = 0; n < values_.size(); ++n) {
    std::ranges::fill(arrays[n].value, values_[n]);
    variables[n] = &arrays[n][0];
  }
  std::vector<double> results(padded(nodes.size()));
  for (std::size_t first = 0; first < nodes.size(); first += kMaxLanes) {
    const auto part = nodes.subspan(first, std::min(kMaxLanes, nodes.size() - first));
    std::ranges::transform(part, &arrays[kField][0], &FieldNode::field);
    std::ranges::transform(part, &arrays[kLabel][0], &FieldNode::label);
    program_.run(part.size(), variables, std::array{&results[first]});
  }
  results.resize(nodes.size());
  return results;
}

std::vector<double> FormulaNodes::edges(std::array<double, 2> from, std::array<double, 2> direction,
                                        bool is_normal) {
  std::vector<double> steps(values_.size());
  std::ranges::copy(direction, steps.begin());
  std::ranges::copy(from, values_.begin());
  formula::Partition partition =
      is_normal ? partitioner_.normal({values_, steps})
                : partitioner_.plain({values_, steps}, -kLabelReach, kLabelReach);
  if (partition.exhausted) throw AverageGivenUp();
  result_.error = std::max(result_.error, partition.error);
  result_.fourth_power_error = std::max(result_.fourth_power_error, partition.fourth_power_error);
  return std::move(partition.edges);
}

std::vector<FieldNode> FormulaNodes::along_field(const Overlap& overlap) {
  const Potential* potential = setting_.potential();
  const Potential::Mixture teacher = setting_.teacher_field();
  const double spread = std::hypot(overlap.r * std::sqrt(teacher.variance), overlap.p);
  std::vector<double> kinks;
  for (const Node& centre : teacher.means) {
    const double mean = overlap.r * centre.x;
    for (const double label : potential != nullptr ? std::vector{0.0} : std::vector{-1.0, 1.0}) {
      for (const double u : edges({mean, label}, {spread, 0}, true)) {
        // The nodes always have an edge at 0.
        if (std::abs(mean + spread * u) > 1e-12 * spread) kinks.push_back(mean + spread * u);
      }
    }
  }
  return setting_.nodes(overlap, 0, kinks);
}

std::vector<FieldNode> FormulaNodes::along_residual(const Overlap& overlap) {
  const Likelihood& truth = *setting_.truth;
  const double spread = std::hypot(1 - overlap.r, overlap.p, truth.width());
  std::vector<double> kinks = edges({0, 0}, {0, spread}, truth.is_gaussian());
  for (double& kink : kinks) kink *= spread;
  return residual_nodes(truth, overlap, 0, kinks);
}

std::vector<FieldNode> FormulaNodes::over_labels(double field, double mean, double variance) {
  const Likelihood& truth = *setting_.truth;
  const double spread = std::sqrt(variance + truth.width() * truth.width());
  if (spread == 0) return {{1, field, mean, mean, 0}};
  std::vector<double> kinks = edges({field, mean}, {0, spread}, truth.is_gaussian());
  for (double& kink : kinks) kink *= spread;
  const std::vector<Node> misses = label_panels(truth, mean, variance, 0, kinks);
  count_nodes(misses.size());
  std::vector<FieldNode> nodes;
  nodes.reserve(misses.size());
  for (const Node& miss : misses) {
    const auto [log, g1, g2] = truth.averaged(mean + miss.x, mean, variance);
    nodes.push_back({miss.weight * std::exp(log), field, mean + miss.x, mean + variance * g1,
                     variance + variance * variance * g2});
  }
  return nodes;
}

// The average over the labels rounds a kink off, but leaves one where two kinks meet.
std::vector<FieldNode> FormulaNodes::in_the_plane(const Overlap& overlap) {
  const double spread = std::sqrt(overlap.q());
  if (spread == 0) return over_labels(0, 0, 1);
  const double slope = overlap.r / spread;
  const double variance = std::pow(overlap.p / spread, 2);
  const double blur =
      std::hypot(overlap.p / spread, setting_.truth->width()) / (spread + std::abs(slope));
  std::vector<Feature> features;
  for (const double u : edges({0, 0}, {spread, slope}, true)) features.push_back({u, 2 * blur});

  std::map<double, std::vector<FieldNode>> slices;
  const auto slice = [&](double u) {
    const std::vector<FieldNode>& nodes = slices[u] = over_labels(spread * u, slope * u, variance);
    const std::vector<double> values = values_at(nodes);
    Slice sum{};
    for (std::size_t i = 0; i < nodes.size(); ++i)
      add_to(sum, nodes[i].weight, {values[i], std::abs(values[i])});
    return sum;
  };
  const AdaptiveMean outer = adaptive_normal_mean(features, slice, 2);
  result_.error = std::max(result_.error, outer.error);
  std::vector<FieldNode> nodes;
  for (const Node& u : outer.nodes) {
    for (const FieldNode& node : slices[u.x]) {
      if (u.weight * node.weight > 1e-22) nodes.emplace_back(node).weight *= u.weight;
    }
  }
  return nodes;
}

// The nodes end at eight deviations. What lies beyond is judged by the share of the last one.
void FormulaNodes::check_tails() {
  const std::vector<FieldNode>& nodes = result_.nodes;
  const std::vector<double> values = values_at(nodes);
  const auto coordinates = [](const FieldNode& node) {
    return std::array{node.field, node.label - node.field};
  };
  std::array<double, 2> squares{};
  for (const FieldNode& node : nodes) {
    for (std::size_t n = 0; n < 2; ++n)
      squares[n] += node.weight * std::pow(coordinates(node)[n], 2);
  }
  const bool has_normal_residual = setting_.truth->is_gaussian();
  std::array<double, 2> whole{};
  std::array<double, 2> far{};
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto [field, residual] = coordinates(nodes[i]);
    const double square = values[i] * values[i];
    add_to(whole, nodes[i].weight, {square, square * square});
    if (field * field > 49 * squares[0] ||
        (has_normal_residual && residual * residual > 49 * squares[1])) {
      add_to(far, nodes[i].weight, {square, square * square});
    }
  }
  const auto error = [&](std::size_t n) { return far[n] > 1e-10 ? far[n] / whole[n] / 30 : 0; };
  result_.error = std::max(result_.error, error(0));
  result_.fourth_power_error = std::max(result_.fourth_power_error, error(1));
}

}  // namespace learnsweep
