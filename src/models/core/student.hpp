#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "models/core/process.hpp"

namespace learnsweep {

/// The student of `take_step` for any rule. It keeps c and v, with a lane for each replica.
class Student {
 public:
  explicit Student(const RuleProcess& process);

  /// The space puts the fields and the labels here, and finds the forces.
  Exchange exchange;

  [[gnu::always_inline]] Move respond(Exchange& /*its_own*/, std::int64_t step) {
    return respond_by(
        step, [this](const StepTime& time) __attribute__((always_inline)) {
          return learner_ != nullptr ? respond_with(*learner_, time, exchange)
                                     : process_.rule().respond(time, exchange);
        });
  }

  /// The same, where `ask(time)` has the rule answer.
  template <class Ask>
  [[gnu::always_inline]] Move respond_by(std::int64_t step, const Ask& ask) {
    // A division at every step would show.
    if (batch_ == 1) {
      first_ = step;
    } else if (step < first_ || step - first_ >= batch_) {
      first_ = step - step % batch_;
    }
    const std::int64_t first = first_;
    const Update update = ask(StepTime{static_cast<double>(first), size_, inverse_size_});
    if (keeps_variance_) {
      scale_and_add_rows(exchange.count, 1, {&exchange.variance, 1}, inverse_size_,
                         {&exchange.variance_rate, 1});
    }
    if (is_typed_) watch_for_nan(step);
    const double factor = schedule_.is_constant() ? 1 : schedule_.at(first);
    return {.scale = update.scale,
            .gain = factor,
            .shrinkage = factor * update.shrinkage,
            .output_forces = output_forces_,
            .output_gain = factor * update.output_scale,
            .step = first,
            .ends_batch = step + 1 - first == batch_,
            .variance = &exchange.variance};
  }

  [[gnu::always_inline]] void move(const Move& move) {
    if (!move.output_forces.empty())
      scale_and_add_rows(exchange.count, 1, exchange.output, move.output_gain, move.output_forces);
  }

  /// Empty outputs are 1.
  void set(std::size_t lane, double variance, std::span<const double> outputs);
  /// Empty unless v is part of the results.
  [[nodiscard]] std::vector<double> outputs(std::size_t lane) const;
  /// Throws if a typed rule has given NaN in this lane.
  void check(std::size_t lane) const;

  /// c is part of some states even where the rule has none.
  void archive(std::size_t lane, Archive& archive, bool with_variance);

 private:
  /// The first example on which a typed rule gave NaN. A lane cannot stop by itself, so the reason
  /// waits for the next recording.
  struct UndefinedForce {
    double alpha = -1;
    double field = 0;
    double label = 0;
  };

  [[gnu::always_inline]] void watch_for_nan(std::int64_t step) {
    xsimd::batch_bool<double> found(false);
    for (const Lanes& force : exchange.force) {
      for_each_pack(exchange.count,
                    [&](std::size_t i) { found = found || xsimd::isnan(get(force, i)); });
    }
    if (xsimd::any(found)) [[unlikely]]
      note_undefined_forces(step);
  }
  void note_undefined_forces(std::int64_t step);

  Schedule::Cursor schedule_;
  const RuleProcess& process_;
  const FieldLearner* learner_;
  std::span<const Lanes> output_forces_;
  double size_;
  double inverse_size_;
  std::int64_t batch_;
  std::int64_t first_ = 0;  ///< the step at which the batch began
  bool keeps_variance_;
  bool is_typed_;
  std::array<UndefinedForce, kMaxLanes> undefined_;
};

}  // namespace learnsweep
