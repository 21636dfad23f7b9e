#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "models/core/process.hpp"

namespace learnsweep {

/// The student of `take_step` for any rule. It keeps c and the scalars, for each replica.
class Student {
 public:
  explicit Student(const RuleProcess& process, bool is_packed = false);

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
    if (trained_count_ > 0) {
      moves_[0] = {&exchange.output, &exchange.output_force, factor * update.output_scale};
      moves_[1] = {&exchange.bias, &exchange.bias_force, factor * update.bias_scale};
    }
    return {.scale = update.scale,
            .gain = factor,
            .shrinkage = factor * update.shrinkage,
            .scalars = trained(),
            .step = first,
            .ends_batch = step + 1 - first == batch_,
            .variance = &exchange.variance};
  }

  [[gnu::always_inline]] void move(const Move& move) {
    for (std::size_t n = first_trained_; const ScalarMove& own : move.scalars)
      (n++ == 0 ? exchange.output : exchange.bias).add(exchange.count, own.gain, *own.forces);
  }

  /// The scalars that learn.
  [[nodiscard]] std::span<ScalarMove> trained() {
    return std::span(moves_).subspan(first_trained_, trained_count_);
  }
  void set(std::size_t lane, double variance, const Scalars& scalars);
  /// As measurements see them, after these links.
  [[nodiscard]] Scalars scalars(std::size_t lane, const Chain& chain) const;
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
    exchange.force.packs(exchange.count, [&](std::size_t i, std::size_t /*lane*/) {
      found = found || xsimd::isnan(load(exchange.force.at() + i));
    });
    if (xsimd::any(found)) [[unlikely]]
      note_undefined_forces(step);
  }
  void note_undefined_forces(std::int64_t step);

  Schedule::Cursor schedule_;
  const RuleProcess& process_;
  const FieldLearner* learner_;
  std::array<ScalarMove, 2> moves_;  ///< of v and of the biases
  std::size_t first_trained_;
  std::size_t trained_count_;
  double size_;
  double inverse_size_;
  std::int64_t batch_;
  std::int64_t first_ = 0;  ///< the step at which the batch began
  bool keeps_variance_;
  bool is_typed_;
  std::array<UndefinedForce, kMaxLanes> undefined_;
};

}  // namespace learnsweep
