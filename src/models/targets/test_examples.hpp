#pragma once

#include <functional>

#include "models/targets/answers.hpp"

namespace learnsweep {

/// Something to average over fresh examples, for a student whose fields are too many for a formula.
struct TestFunction {
  /// It is given the teachers' fields with the labels' noises, and the student with its fields.
  std::function<void(const LaneExample& example, StudentAnswers& student, Lanes& values)> values;
  /// The time of one value beside the student's answer, on the reference machine.
  double nanoseconds = 0;
  NoiseNeeds noises;
  /// Whether it is 0 but for some event, and so needs more examples.
  bool is_chance = false;
};

/// Whether a sample may stop at this relative standard error, after so much nominal work.
bool is_accurate_enough(double error, double nanoseconds);

/// Its work is linear in the number of weights.
Average over_test_examples(const Setting& setting, const RuleState& state,
                           const TestFunction& function);
/// The typical time of that.
double test_example_seconds(const Setting& setting, const TestFunction& function);

}  // namespace learnsweep
