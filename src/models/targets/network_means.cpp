// mean(…): the names of an example's fields and label, and the average of a formula of those.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/likelihoods/noisy_sign.hpp"
#include "models/targets/network.hpp"

namespace learnsweep {

std::optional<formula::Id> Network::example_value(const std::string& name, const RuleState& state,
                                                  formula::Graph& graph) const {
  if (!shape().teaches) return std::nullopt;
  const std::size_t teachers = named_teachers();
  const auto names = [&](char letter, std::size_t index) {
    return name == fmt::format("{}{}", letter, index + 1) ||
           (index == 0 && name == std::string{letter});
  };
  if (name == "f" && setting_.student.kind == StudentForm::Kind::one_field)
    return graph.variable(teachers);
  if (shape().is_sampled() && (name == "y" || name == "f"))
    return graph.variable(label_variable() + (name == "f" ? 1 : 0));
  formula::Id sum = graph.constant(0);
  if (name == "y") {
    if (setting_.potential() != nullptr) return std::nullopt;
    if (setting_.truth || setting_.mixture) return graph.variable(label_variable());
    const Expression label = teacher().expression_at(state.alpha);
    if (noise() > 0) sum = graph.scaled(noise(), graph.variable(label_variable()));
    return graph.add(
        sum, graph.copy(label.graph, label.root, [&](std::size_t m) { return graph.variable(m); }));
  }
  for (std::size_t m = 0; m < teachers; ++m) {
    if (!names('b', m)) continue;
    if (!shape().basis) return graph.variable(m);
    for (std::size_t n = 0; n <= m; ++n) {
      if (const double loading = (*shape().basis)(m, n); loading != 0)
        sum = graph.add(sum, graph.scaled(loading, graph.variable(n)));
    }
    return sum;
  }
  for (std::size_t k = 0; k < named_students(); ++k) {
    const formula::Id field = graph.variable(teachers + k);
    if (names('h', k)) return field;
    if (name != "f") continue;
    const formula::Id shifted = graph.add(field, graph.constant(state.scalars.bias(k)));
    sum =
        graph.add(sum, graph.scaled(state.scalars.output(k), activation().applied(graph, shifted)));
  }
  return name == "f" ? std::optional(sum) : std::nullopt;
}

std::vector<formula::NormalField> Network::normal_fields(const Overlaps& overlaps) {
  const std::size_t teachers = overlaps.teachers();
  const std::size_t count = teachers + overlaps.students() + 1;
  std::vector<formula::NormalField> fields(count, {0, std::vector<double>(count)});
  for (std::size_t m = 0; m < teachers; ++m) fields[m].loadings[m] = 1;
  for (std::size_t k = 0; k < overlaps.students(); ++k) {
    std::vector<double>& row = fields[teachers + k].loadings;
    for (std::size_t m = 0; m < teachers; ++m) row[m] = overlaps.along(k, m);
    for (std::size_t j = 0; j <= k; ++j) row[teachers + j] = overlaps.across(k, j);
  }
  fields.back().loadings.back() = 1;
  return fields;
}

Expression Network::in_normal_variables(const Expression& of) const {
  if (!setting_.truth || draws_labels()) return of;
  Expression result;
  formula::Graph& graph = result.graph;
  result.root = graph.copy(of.graph, of.root, [&](std::size_t n) {
    if (n != label_variable()) return graph.variable(n);
    return graph.add(graph.variable(0), graph.scaled(noise(), graph.variable(n)));
  });
  return result;
}

Expression Network::averaged_over_classes(const Expression& of) const {
  const auto* truth = dynamic_cast<const NoisySign*>(setting_.truth.get());
  if (setting_.has_field_theory() || truth == nullptr || !of.depends_on(label_variable()))
    return of;
  Expression result;
  formula::Graph& graph = result.graph;
  const formula::Id chance = truth->chance_of_positive(graph, graph.variable(0));
  const auto term = [&](double label, formula::Id weight) {
    const formula::Id value = graph.copy(of.graph, of.root, [&](std::size_t n) {
      return n == label_variable() ? graph.constant(label) : graph.variable(n);
    });
    return graph.multiply(weight, value);
  };
  const formula::Id positive = term(1, chance);
  result.root = graph.add(positive, term(-1, graph.subtract(graph.constant(1), chance)));
  return result;
}

double Network::normal_mean(const Expression& of, const Overlaps& overlaps) const {
  const Expression normal = in_normal_variables(averaged_over_classes(of));
  const Likelihood* truth = setting_.truth.get();
  std::optional<formula::Label> label;
  if (draws_labels() && normal.depends_on(label_variable())) {
    label = {[truth](double b) { return truth->outcomes(b, 0); },
             truth->classifies() ? truth->width() : 0};
  }
  const Potential::Mixture first_teacher = setting_.teacher_field();
  std::vector<formula::NormalTerm> terms;
  for (const Node& centre : first_teacher.means) {
    std::vector<formula::NormalField> fields = normal_fields(overlaps);
    if (draws_labels()) fields.pop_back();
    for (formula::NormalField& field : fields) {
      field.mean = centre.x * field.loadings[0];
      field.loadings[0] *= std::sqrt(first_teacher.variance);
    }
    terms.push_back(
        {centre.weight, normal.graph, normal.root, std::move(fields), label ? &*label : nullptr});
  }
  // Two fields and a noise are never too many for a quadrature.
  if (setting_.has_field_theory()) return formula::gaussian_mean(std::move(terms));
  return formula::gaussian_mean(std::move(terms), kMostNestedFields, aim_for(shape().size));
}

formula::MeanEffort Network::normal_effort(const Expression& of) const {
  const auto [graph, root] = in_normal_variables(averaged_over_classes(of));
  return setting_.has_field_theory() ? formula::mean_effort(graph, root)
                                     : formula::mean_effort(graph, root, kMostNestedFields);
}

FieldFunction Network::as_function(const Expression& of) const {
  const std::shared_ptr<const Likelihood> truth = setting_.truth;
  const Expression normal = setting_.mixture
                                ? given_fields(of, label_variable(), setting_.mixture->with_flips())
                                : in_normal_variables(of);
  const std::size_t last = label_variable();
  FieldFunction function = formula_function(normal.graph, normal.root, last);
  if (!draws_labels() || !function.noise_mean) return function;

  // The formula's last variable is the label itself.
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
      std::vector<double> variables(fields.begin(), fields.end());
      variables.resize(last + 1);
      double sum = 0;
      for (const auto& [label, weight] : truth->outcomes(fields[0], 0)) {
        variables[last] = label;
        sum += weight * normal.graph.evaluate(normal.root, variables);
      }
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
