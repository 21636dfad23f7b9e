#include "models/averages/formula_nodes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/averages/evidence_table.hpp"
#include "models/averages/evidence_time.hpp"
#include "numerics/adaptive.hpp"

namespace learnsweep {
namespace {

constexpr formula::Variables kExample(0b11);
/// For one average; they take 80 MB.
constexpr std::size_t kMostFormulaNodes = 2'000'000;

}  // namespace

FormulaNodes::Layout FormulaNodes::layout_for(const FieldSetting& setting,
                                              const Expression& expression) {
  // Gaussian labels have eight nodes, which are exact for the fourth power of a cubic.
  if (setting.kind != FieldSetting::Kind::regression ||
      expression.graph.degree(expression.root, formula::Variables().set(kLabel)) <= 3) {
    return Layout::along_field;
  }
  return is_additive(*setting.truth) && sees_only_residual(expression) ? Layout::along_residual
                                                                       : Layout::in_the_plane;
}

double FormulaNodes::seconds(const FieldSetting& setting, const Expression& expression) {
  const Layout layout = layout_for(setting, expression);
  const double each =
      1e-9 * (30 + formula::Program(expression.graph, expression.root).nanoseconds());
  const double evidence = std::min(evidence_seconds(*setting.truth, true), 1e-7);
  if (layout == Layout::in_the_plane) return 200 * (2e-6 + 100 * (each + evidence));
  const bool has_many =
      layout == Layout::along_field && setting.kind == FieldSetting::Kind::regression;
  return 4e-6 + 120 * (evidence + (has_many ? 8 : 2) * each);
}

FormulaNodes::FormulaNodes(FieldSetting setting, const Expression& expression,
                           std::size_t variables)
    : setting_(std::move(setting)),
      layout_(layout_for(setting_, expression)),
      is_low_polynomial_(expression.graph.degree(expression.root, kExample, true) <= 3),
      program_(expression.graph, expression.root),
      partitioner_(expression.graph, expression.root, variables, kExample, &budget_) {}

FormulaNodes::Result FormulaNodes::at(const Overlap& overlap, std::span<const double> values) {
  values_.assign(values.begin(), values.end());
  result_ = {};
  if (!std::isfinite(overlap.q())) return {field_nodes(setting_, overlap).nodes};
  budget_ = {};
  node_count_ = 0;
  try {
    FieldNodes found = field_nodes(setting_, overlap, integrand_at(overlap));
    result_.nodes = std::move(found.nodes);
    result_.error = std::max(result_.error, found.error);
    if (layout_ != Layout::in_the_plane) count_nodes(result_.nodes.size());
  } catch (const AverageGivenUp&) {
    return {field_nodes(setting_, overlap).nodes, HUGE_VAL, HUGE_VAL};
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

std::vector<double> FormulaNodes::edges(const FieldIntegrand::Line& line) {
  const auto& [from, direction, is_normal] = line;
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

std::vector<double> FormulaNodes::kinks_in_field(const Overlap& overlap) {
  const Potential* potential = setting_.potential();
  const Potential::Mixture teacher = setting_.teacher_field();
  const double spread = std::hypot(overlap.r * std::sqrt(teacher.variance), overlap.p);
  std::vector<double> kinks;
  for (const Node& centre : teacher.means) {
    const double mean = overlap.r * centre.x;
    for (const double label : potential != nullptr ? std::vector{0.0} : std::vector{-1.0, 1.0}) {
      for (const double u : edges({{mean, label}, {spread, 0}, true})) {
        // The nodes always have an edge at 0.
        if (std::abs(mean + spread * u) > 1e-12 * spread) kinks.push_back(mean + spread * u);
      }
    }
  }
  return kinks;
}

std::vector<double> FormulaNodes::kinks_in_residual(const Overlap& overlap) {
  const Likelihood& truth = *setting_.truth;
  const double spread = std::hypot(1 - overlap.r, overlap.p, truth.width());
  std::vector<double> kinks = edges({{0, 0}, {0, spread}, truth.is_gaussian()});
  for (double& kink : kinks) kink *= spread;
  return kinks;
}

FieldIntegrand FormulaNodes::integrand_at(const Overlap& overlap) {
  if (layout_ == Layout::along_field) return {.kinks = kinks_in_field(overlap)};
  if (layout_ == Layout::along_residual)
    return {.layout = layout_, .kinks = kinks_in_residual(overlap)};
  return {.layout = layout_,
          .kinks_along = [this](const FieldIntegrand::Line& line) { return edges(line); },
          .values =
              [this](std::span<const FieldNode> nodes) {
                count_nodes(nodes.size());
                return values_at(nodes);
              }};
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
