// The averages of a student that is wide, or has several classes.
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "formula/program.hpp"
#include "models/targets/class_pairs.hpp"
#include "models/targets/network.hpp"
#include "models/update/space.hpp"

namespace learnsweep {
namespace {

/// With more classes, test examples are faster than all pairs of them, unless the error is rare.
constexpr std::size_t kMostPairedClasses = 10;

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
    for (std::size_t k = 0; k < named_students(); ++k) *next++ = &student.fields()[k][0];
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

bool Network::has_class_pairs() const {
  return setting_.student.kind == StudentForm::Kind::field_for_each_class && !shape().is_wide &&
         RealInputs::are_normal(*shape().inputs);
}

Average Network::sampled_error(const RuleState& state, bool is_rate) const {
  if (has_class_pairs()) {
    const bool are_few = shape().classes <= kMostPairedClasses;
    if (const double error = are_few ? error_by_class_pairs(setting_, state) : NAN;
        !std::isnan(error))
      return {error};
    Average sampled = over_test_examples(setting_, state, test_of_error(true));
    if (std::isnan(sampled.value) && !are_few)
      sampled.value = error_by_class_pairs(setting_, state);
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
  if (has_class_pairs() && shape().classes <= kMostPairedClasses)
    return class_pair_seconds(shape().classes);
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
