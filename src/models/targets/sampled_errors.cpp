// The averages of a student that is wide, or has several classes.
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "formula/program.hpp"
#include "models/targets/network.hpp"
#include "models/update/space.hpp"

namespace learnsweep {
namespace {

/// With more classes, the lines of a sampled mean take too long even for a rare error.
constexpr std::size_t kMostClassesInFormula = 10;

}  // namespace

TestFunction Network::test_of_error(bool is_rate) const {
  const double threshold = setting_.threshold.value_or(0);
  const auto values = [=, this](const LaneExample& example, StudentAnswers& student,
                                Lanes& errors) {
    Lanes truths;
    noiseless_labels(example, truths);
    const Lanes& answers = student.find();
    if (shape().classes > 0) return student.find_mistakes(truths, errors);
    for_each_pack(kMaxLanes, [&](std::size_t i) {
      const Pack answer = get(answers, i);
      const Pack miss = is_rate ? sign(answer - threshold) - sign(get(truths, i) - threshold)
                                : answer - get(truths, i);
      put(errors, i, 0.5 * (is_rate ? abs(miss) + 0.0 * answer : miss * miss));
    });
  };
  return {values, label_nanoseconds(), {.uniform = setting_.mixture.has_value()}, is_rate};
}

TestFunction Network::test_of_mean(const Expression& of) const {
  const auto program = std::make_shared<const formula::Program>(of.graph, of.root);
  const bool has_label = of.depends_on(label_variable());
  const bool has_answer = of.depends_on(label_variable() + 1);
  const auto values = [=, this](const LaneExample& example, StudentAnswers& student,
                                Lanes& results) {
    std::array<Lanes, 2> label_and_answer;
    if (has_label) labels(example, label_and_answer[0]);
    if (has_answer) label_and_answer[1] = student.find();
    std::array<const double*, formula::kMaxVariables> variables{};
    const double** next = variables.data();
    for (std::size_t m = 0; m < named_teachers(); ++m) *next++ = &example.along[m][0];
    for (std::size_t k = 0; k < named_students(); ++k) *next++ = &student.fields[k][0];
    for (Lanes& own : label_and_answer) {
      // A formula counts classes from 1, as it does units.
      for (double& number : own.value) number += shape().classes > 0 ? 1 : 0;
      *next++ = &own[0];
    }
    program->run(kMaxLanes, {variables.data(), next}, std::array{&results[0]});
  };
  return {values, program->nanoseconds() + (has_label ? label_nanoseconds() : 0),
          has_label ? noise_needs() : NoiseNeeds(),
          of.graph.degree(of.root, formula::Variables().set(), true) == 0};
}

bool Network::has_margins() const {
  return setting_.student.kind == StudentForm::Kind::field_for_each_class && !shape().is_wide &&
         shape().classes <= kMostClassesInFormula && RealInputs::are_normal(*shape().inputs);
}

std::vector<formula::Id> Network::margins(formula::Graph& graph, std::size_t first_variable,
                                          std::span<const double> biases) const {
  const auto score = [&](std::size_t c) {
    return graph.add(graph.variable(first_variable + c),
                     graph.constant(biases.empty() ? 0 : biases[c]));
  };
  std::vector<formula::Id> leads;
  for (std::size_t c = 0; c < shape().classes; ++c) {
    std::optional<formula::Id> rival;
    for (std::size_t other = 0; other < shape().classes; ++other) {
      if (other != c)
        rival = rival ? graph.apply(formula::Op::max, *rival, score(other)) : score(other);
    }
    leads.push_back(graph.subtract(score(c), rival.value()));
  }
  return leads;
}

bool Network::prefers_margins() const {
  // The teacher's own margins make the lines cross many more boundaries.
  return has_margins() && (setting_.mixture || shape().classes <= 3);
}

Average Network::sampled_error(const RuleState& state, bool is_rate) const {
  if (has_margins()) {
    // Classes that may tie are left to the test examples, which guess between them.
    const OrderParameters order = state.overlaps.order_parameters();
    bool has_twins = false;
    for_each_pair(shape().classes,
                  [&](auto k, auto l) { has_twins |= k != l && order.twins(k, l); });
    const auto by_margins = [&] { return has_twins ? NAN : error_by_margins(state); };
    if (const double error = prefers_margins() ? by_margins() : NAN; !std::isnan(error))
      return {error};
    Average sampled = over_test_examples(setting_, state, test_of_error(true));
    if (std::isnan(sampled.value) && !prefers_margins()) sampled.value = by_margins();
    return sampled;
  }
  if (!is_rate && RealInputs::are_normal(*shape().inputs)) {
    const auto heed = [&] { state.interruption ? state.interruption() : void(); };
    if (const auto terms = ridges(state)) {
      if (const auto error = half_mean_square_of_many(*terms, heed)) return {*error};
    }
  }
  return over_test_examples(setting_, state, test_of_error(is_rate));
}

double Network::sampled_error_seconds(bool is_rate) const {
  const auto students = static_cast<double>(shape().students);
  if (prefers_margins()) return (setting_.mixture ? 4e-4 : 3e-3) * students * students;
  if (is_rate || !RealInputs::are_normal(*shape().inputs) || !teacher().ridges(0))
    return test_example_seconds(setting_, test_of_error(is_rate));
  const double columns = std::min(students, static_cast<double>(shape().size));
  const bool is_closed = activation().named() && !shape().has_biases;
  return 1e-9 * students * (students * (1.5 + 0.04 * columns) + (is_closed ? 200 : 12'000));
}

Average Network::mean(const Expression& of, const RuleState& state) const {
  if (!shape().is_sampled()) return Target::mean(of, state);
  return over_test_examples(setting_, state, test_of_mean(of));
}

formula::MeanEffort Network::mean_effort(const Expression& of) const {
  if (!shape().is_sampled()) return Target::mean_effort(of);
  return {test_example_seconds(setting_, test_of_mean(of)), true};
}

}  // namespace learnsweep
