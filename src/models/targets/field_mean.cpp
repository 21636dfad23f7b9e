// mean(…) for one field. The variables are h, y and b, in that order.
#include <algorithm>
#include <cmath>

#include "models/averages/formula_nodes.hpp"
#include "models/targets/field_target.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kTeacherField = 2;

/// In terms of b, h and then either the label or, where that is normal, its noise.
Expression teacher_first(const Expression& given, const Likelihood& truth) {
  Expression result;
  formula::Graph& graph = result.graph;
  result.root = graph.copy(given.graph, given.root, [&](std::size_t variable) {
    if (variable != FormulaNodes::kLabel) return graph.variable(variable == kTeacherField ? 0 : 1);
    if (!truth.is_gaussian()) return graph.variable(2);
    return graph.add(graph.variable(0), graph.scaled(truth.width(), graph.variable(2)));
  });
  return result;
}

}  // namespace

std::optional<formula::Id> FieldTarget::example_value(const std::string& name,
                                                      const RuleState& /*state*/,
                                                      formula::Graph& graph) const {
  if (!shape().teaches) return std::nullopt;
  if (name == "h" || name == "h1" || name == "f") return graph.variable(FormulaNodes::kField);
  if (name == "b" || name == "b1") return graph.variable(kTeacherField);
  if (name == "y" && setting_.potential() == nullptr) return graph.variable(FormulaNodes::kLabel);
  return std::nullopt;
}

double FieldTarget::normal_mean(const Expression& of, const Overlaps& overlaps) const {
  const auto [r, p] = only_overlap(overlaps);
  if (!of.depends_on(kTeacherField)) {
    FormulaNodes quadrature(setting_, of, 2);
    const auto [nodes, error, ignored] = quadrature.at({r, p}, std::array{0.0, 0.0});
    const std::vector<double> values = quadrature.values_at(nodes);
    double sum = 0;
    for (std::size_t i = 0; i < nodes.size(); ++i) sum += nodes[i].weight * values[i];
    const bool is_remote = std::abs(sum) < formula::kRemote &&
                           of.graph.degree(of.root, formula::Variables().set(), true) == 0;
    if (error < 1e-6 && !is_remote) return sum;
    // That estimate is for the square, so the general way may still serve.
  }
  const Likelihood& truth = *setting_.truth;
  const Expression ordered = teacher_first(of, truth);
  const formula::Label label{[&](double b) { return truth.outcomes(b, 0); },
                             truth.classifies() ? truth.width() : 0};
  const Potential::Mixture teacher = setting_.teacher_field();
  const double spread = std::sqrt(teacher.variance);
  std::vector<formula::NormalTerm> terms;
  for (const Node& centre : teacher.means) {
    std::vector<formula::NormalField> fields{{centre.x, {spread, 0, 0}},
                                             {r * centre.x, {r * spread, p, 0}}};
    if (truth.is_gaussian()) fields.push_back({0, {0, 0, 1}});
    const bool draws_label = !truth.is_gaussian() && of.depends_on(FormulaNodes::kLabel);
    terms.push_back({centre.weight, ordered.graph, ordered.root, std::move(fields),
                     draws_label ? &label : nullptr});
  }
  return formula::gaussian_mean(std::move(terms));
}

formula::MeanEffort FieldTarget::normal_effort(const Expression& of) const {
  if (!of.depends_on(kTeacherField)) return {1e-5 + FormulaNodes::seconds(setting_, of)};
  const Expression ordered = teacher_first(of, *setting_.truth);
  return formula::mean_effort(ordered.graph, ordered.root);
}

FieldFunction FieldTarget::as_function(const Expression& of) const {
  const std::shared_ptr<const Likelihood> truth = setting_.truth;
  const Expression ordered = teacher_first(of, *truth);
  FieldFunction function = formula_function(ordered.graph, ordered.root, 2);
  if (truth->is_gaussian() || !function.noise_mean) return function;

  // The formula's third variable is the label itself.
  const auto given_labels = [values = function.values](const LaneExample& example,
                                                       const Lanes& labels, Lanes& results) {
    values({.lanes = example.lanes, .along = example.along, .normal = labels}, results);
  };
  function.is_low_polynomial = false;
  if (!truth->classifies()) {
    function.nanoseconds += 5000;
    function.values = [=](const LaneExample& example, Lanes& results) {
      Lanes labels;
      truth->labels(example, labels);
      given_labels(example, labels, results);
    };
    function.noise_mean = [=](std::span<const double> fields) {
      double sum = 0;
      for (const auto& [label, weight] : truth->outcomes(fields[0], 0))
        sum +=
            weight * ordered.graph.evaluate(ordered.root, std::array{fields[0], fields[1], label});
      return sum;
    };
    return function;
  }
  function.noise_mean = nullptr;
  const bool is_step = truth->width() == 0;
  function.jumps |= is_step;
  function.nanoseconds = 2 * function.nanoseconds + (is_step ? 2 : 30);
  const auto chance = [truth](double b) { return std::exp(truth->log_density(1, b)); };
  function.values = [=, above = chance(1), below = chance(-1)](const LaneExample& example,
                                                               Lanes& results) {
    Lanes labels;
    Lanes if_negative;
    std::ranges::fill(labels.value, -1);
    given_labels(example, labels, if_negative);
    std::ranges::fill(labels.value, 1);
    given_labels(example, labels, results);
    for (std::size_t i = 0; i < example.lanes; ++i) {
      const double b = example.along[0][i];
      const double positive = !is_step ? chance(b) : b > 0 ? above : below;
      // A label that never comes may leave the formula undefined.
      results[i] = (positive > 0 ? positive * results[i] : 0) +
                   (positive < 1 ? (1 - positive) * if_negative[i] : 0);
    }
    if (!is_step || std::ranges::count(example.along[0].value, 0) == 0) return;
    // On the step itself the label is 0.
    given_labels(example, {}, if_negative);
    for (std::size_t i = 0; i < example.lanes; ++i) {
      if (example.along[0][i] == 0) results[i] = if_negative[i];
    }
  };
  return function;
}

}  // namespace learnsweep
