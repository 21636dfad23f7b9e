// `eg` and `eg_sign`, where it has a teacher.
#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/averages/averaging.hpp"
#include "models/targets/network.hpp"

namespace learnsweep {
namespace {

/// ±1 if a formula of one variable has that variable's sign or the opposite one; otherwise 0.
double sign_kept_by(const formula::Graph& graph, formula::Id root, std::size_t field) {
  // These are odd and rising, and vanish only at 0.
  using enum formula::Op;
  const formula::Step& step = graph[root];
  if (step.op == formula::Op::variable) return step.value == static_cast<double>(field) ? 1 : 0;
  const auto inner = [&](std::size_t n) { return sign_kept_by(graph, step.in[n], field); };
  if (step.op == sign || step.op == tanh || step.op == erf) return inner(0);
  if (step.op == negate) return -inner(0);
  for (const std::size_t n : {1, 0}) {
    if (step.op != multiply && (step.op != divide || n == 0)) break;
    if (const auto factor = graph.constant_value(step.in[n]))
      return *factor == 0 ? 0 : std::copysign(1.0, *factor) * inner(1 - n);
  }
  for (const std::size_t n : {1, 0}) {
    if (step.op == add && graph.constant_value(step.in[n]) == 0) return inner(1 - n);
  }
  return 0;
}

}  // namespace

std::array<formula::Id, 2> Network::answer_and_label(const RuleState& state,
                                                     formula::Graph& graph) const {
  const Expression label = teacher().expression_at(state.alpha);
  return {example_value("f", state, graph).value(),
          graph.copy(label.graph, label.root, [&](std::size_t m) { return graph.variable(m); })};
}

Expression Network::squared_error(const RuleState& state) const {
  Expression error;
  const auto [answer, label] = answer_and_label(state, error.graph);
  const formula::Id miss = error.graph.subtract(answer, label);
  error.root = error.graph.scaled(0.5, error.graph.multiply(miss, miss));
  return error;
}

double Network::normal_error(const RuleState& state) const {
  if (const auto terms = ridges(state)) {
    if (const auto error = half_mean_square(*terms, shape().students, shape().teachers))
      return *error;
  }
  // Fixed grids keep the error smooth in the state, which its predicted variance needs.
  std::call_once(grids_are_laid_, [&] {
    const Integrand error = error_as_integrand(false);
    for (const unsigned variant : {0, 1})
      grids_.emplace_back(shape().students, shape().teachers,
                          Integrand{2 * error.degree, 2 * error.growth, false, 0}, variant);
  });
  // Two counts of a rare event may agree by chance.
  constexpr double kLeastCarriers = 4000;
  const auto [label, label_root] = teacher().expression();
  const bool jumps =
      std::ranges::any_of(label.needed(label_root), [&, &own = label](formula::Id id) {
        return formula::jumps(own[id].op) &&
               formula::Variables(own[id].variables).reset(shape().teachers).any();
      });
  const auto sampled = [&](const ExampleGrid& grid) {
    Nodes nodes = grid.nodes(state.overlaps, teacher(), 0, state.alpha);
    Vector output(nodes.label.size());
    for (std::size_t k = 0; k < shape().students; ++k) {
      for (double& field : nodes.field.column(k)) field += state.scalars.bias(k);
      activation().apply(output.size(), nodes.field.column(k).data(), output.data());
      scale_and_add(1, nodes.label, -state.scalars.output(k), output);
    }
    const double sum = dot(nodes.label, nodes.label, nodes.weight);
    double squares = 0;
    for (std::size_t i = 0; jumps && i < output.size(); ++i)
      squares += std::pow(nodes.weight[i] * nodes.label[i] * nodes.label[i], 2);
    return jumps && !(sum * sum > kLeastCarriers * squares) ? NAN : sum / 2;
  };
  const double first = sampled(grids_[0]);
  const double second = sampled(grids_[1]);
  if (std::abs(first - second) <= 1e-3 * first + kLeastError) return (first + second) / 2;
  const auto [graph, root] = squared_error(state);
  const std::size_t count = shape().teachers + shape().students;
  formula::SampledTerm term{1, graph, root, std::vector<double>(count)};
  const std::vector<formula::NormalField> fields = normal_fields(state.overlaps);
  for (std::size_t j = 0; j < count; ++j) {
    std::vector<double>& axis = term.axes.emplace_back();
    for (std::size_t n = 0; n < count; ++n) axis.push_back(fields[n].loadings[j]);
  }
  return formula::sampled_mean({std::move(term)}, aim_for(shape().size));
}

FieldFunction Network::error_function(const RuleState& state) const {
  FieldFunction function = as_function(squared_error(state));
  function.may_be_negative = false;
  std::optional<std::vector<Ridge>> terms = ridges(state);
  if (!terms) return function;
  function.is_cheap = common_activation(*terms).has_value();
  function.closed_form = [this, given = std::move(*terms)](const Matrix& loadings) {
    const std::size_t students = shape().students;
    const std::size_t teachers = shape().teachers;
    std::vector<Ridge> moved = given;
    for (std::size_t n = 0; n < moved.size(); ++n) {
      std::vector<double>& own = moved[n].loadings;
      for (std::size_t j = 0; j < own.size(); ++j) {
        own[j] = n < students ? loadings(teachers + n, j) : 0;
        for (std::size_t m = j; n >= students && m < own.size(); ++m)
          own[j] += given[n].loadings[m] * loadings(m, j);
      }
    }
    return half_mean_square(moved, students, teachers).value_or(NAN);
  };
  return function;
}

Average Network::generalisation_error(const RuleState& state) const {
  if (shape().is_sampled()) return sampled_error(state, shape().classifies);
  if (shape().classifies) return error_rate(state);
  return on_real_inputs(state, normal_error(state), [&] { return error_function(state); });
}

double Network::quantity_seconds(std::string_view name) const {
  const bool is_rate = name == "eg" ? shape().classifies : name == "eg_sign" && setting_.threshold;
  if (!shape().teaches || (name != "eg" && !is_rate)) return stored_error_seconds(name);
  if (shape().is_sampled()) return sampled_error_seconds(is_rate);
  const RuleState start{setting_.start.limit, 0, start_scalars(nullptr)};
  if (is_rate && orientation(start) > 0) return 3e-6 + real_input_seconds(sign_error);
  if (is_rate) return mean_effort(wrong_side(start)).seconds;
  const double correction = real_input_seconds([&] { return error_function(start); });
  const auto units = static_cast<double>(shape().students + shape().teachers);
  if (!ridges(start)) return correction + 6.6e-5 * (teacher().nanoseconds() + 3 * units + 4);
  // Without noise, eg soon needs quadruple precision. A typed unit needs a series first.
  return correction + units * units * (noise() == 0 ? 1.5e-6 : 2e-8) +
         (activation().named() && !shape().has_biases && !teacher().has_biases() ? 0
                                                                                 : 1e-5 * units);
}

/// An answer on the threshold counts as a guess.
Expression Network::wrong_side(const RuleState& state) const {
  Expression result;
  formula::Graph& graph = result.graph;
  std::array<formula::Id, 2> sides = answer_and_label(state, graph);
  const double threshold = setting_.threshold.value_or(0);
  for (formula::Id& side : sides) {
    side = graph.apply(formula::Op::sign,
                       threshold == 0 ? side : graph.subtract(side, graph.constant(threshold)));
  }
  result.root =
      graph.scaled(0.5, graph.apply(formula::Op::abs, graph.subtract(sides[0], sides[1])));
  return result;
}

double Network::orientation(const RuleState& state) const {
  if (shape().students > 1 || shape().teachers > 1 || setting_.threshold.value_or(0) != 0) return 0;
  formula::Graph graph;
  const auto [answer, label] = answer_and_label(state, graph);
  return sign_kept_by(graph, answer, 1) * sign_kept_by(graph, label, 0);
}

Average Network::error_rate(const RuleState& state) const {
  // Signs do not depend on the length, but only the engines' paths for one field lift a tiny one.
  constexpr double kNearUnderflow = 1e-280;
  if (state.overlaps.squared_length() < kNearUnderflow &&
      setting_.start.limit.squared_length() >= kNearUnderflow)
    return {.reason = "the weights have shrunk so far that their direction is lost"};
  if (orientation(state) <= 0) return mean(wrong_side(state), state);
  Matrix loadings = Matrix::scaled_identity(2, 1);
  loadings(1, 0) = state.overlaps.along(0, 0);
  loadings(1, 1) = state.overlaps.across(0, 0);
  return on_real_inputs(state, sign_error().closed_form(loadings), sign_error);
}

}  // namespace learnsweep
