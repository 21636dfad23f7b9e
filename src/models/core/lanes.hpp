#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "models/core/mishap.hpp"
#include "models/core/outputs.hpp"
#include "models/core/process.hpp"

namespace learnsweep {

/// The factor on the students with one field whose q has diverged or is vanishing; empty if none
/// is.
inline std::optional<Pack> rescue_factor(const Pack& length) {
  const auto diverged = length > Pack(kDivergenceThreshold);
  const auto vanishing = length > Pack(0.0) && length < Pack(kVanishingLength);
  if (!xsimd::any(diverged || vanishing)) return std::nullopt;
  // NaN stays, so a length that has passed the threshold cannot come back unseen.
  return select(diverged, Pack(std::numeric_limits<double>::quiet_NaN()),
                select(vanishing, sqrt(kLiftedLength / length), Pack(1.0)));
}

/// A rule on the reduced engine: R, L, c and v for each replica. A subclass takes the step. With
/// momentum, the first K rows of R and L are the vectors m, and the students follow.
///
/// With shells, each has an R and an L of its own, in the basis of `shell_world`. They hold √λ w,
/// so that a field is the sum of the shells' fields for inputs of unit variance.
class RuleLanes : public LaneStates {
 public:
  explicit RuleLanes(const RuleProcess& process);

  void start(std::size_t lane, const StreamKey& key) final;
  void observe(std::size_t lane, std::int64_t step, const Recorder& recorder) const final;
  void archive(std::size_t lane, Archive& archive) override;
  [[nodiscard]] std::vector<double> order_parameters(std::size_t lane) const final;
  bool place(std::size_t lane, std::span<const double> order) final;
  [[nodiscard]] Gauge gauge(const std::string& name) const final;

 protected:
  /// Makes `along_` and `across_` those of a shell.
  void turn_to(std::size_t shell) {
    along_ = std::span(entries_).subspan(shell * shell_entries_, rows_ * teachers_);
    across_ = {along_.data() + along_.size(), row_start(rows_)};
  }
  /// Calls `body(shell)` with each in turn. Isotropic inputs are one shell with a variance of 1.
  template <class Body>
  void for_each_shell(const Body& body) {
    for (std::size_t shell = 0; shell < shell_count(); ++shell) {
      turn_to(shell);
      body(shell);
    }
  }
  [[nodiscard]] std::size_t shell_count() const { return std::max<std::size_t>(shells_.size(), 1); }
  [[nodiscard]] double variance_of(std::size_t shell) const {
    return shells_.empty() ? 1 : shells_[shell].variance;
  }
  static LanePart part_of(const LaneExample& example, std::size_t shell) {
    return example.shells.empty() ? LanePart{example.along, &example.rest} : example.shells[shell];
  }
  /// Calls `body` with each entry of a row of R and L, in all shells.
  template <class Body>
  void for_each_entry(std::size_t row, const Body& body) const {
    for (std::size_t first = 0; first < entries_.size(); first += shell_entries_) {
      for (std::size_t j = 0; j <= teachers_ + row; ++j) body(entries_[first + place_of(row, j)]);
    }
  }
  /// Of entry j in a row of R and L side by side.
  [[nodiscard]] std::size_t place_of(std::size_t row, std::size_t j) const {
    return j < teachers_ ? row * teachers_ + j : rows_ * teachers_ + row_start(row) + j - teachers_;
  }

  /// Row k of L has room for k + 2 entries. The last is in use only during a step.
  static std::size_t row_start(std::size_t k) { return k * (k + 3) / 2; }
  Lanes& across(std::size_t k, std::size_t j) { return across_[row_start(k) + j]; }
  Lanes& along(std::size_t k, std::size_t m) { return along_[k * teachers_ + m]; }
  void shrink(double keep);
  [[nodiscard]] RuleState state_of(std::size_t lane) const;

  /// Takes the fields from the exchange, leaves the forces there, and updates the variance. The
  /// rule sees the time of `step`.
  [[gnu::always_inline]] Update ask(const LaneExample& example, std::int64_t step) {
    exchange_.count = example.lanes;
    if (labeller_ != nullptr) {
      labeller_->labels(example, exchange_.label);
    } else {
      process_.target().labels(example, exchange_.label);
    }
    if (reads_more_) find_the_rest(example);
    return answer(example.step, step);
  }

  /// The same once the exchange is complete.
  [[gnu::always_inline]] Update answer(std::int64_t own_step, std::int64_t step) {
    const StepTime time{static_cast<double>(step), size_, inverse_size_};
    const Update update = learner_ != nullptr ? respond_with(*learner_, time, exchange_)
                                              : process_.rule().respond(time, exchange_);
    if (process_.traits().variance) {
      for_each_pack(exchange_.count, [&](std::size_t i) {
        store(&exchange_.variance[i], fma(load(&exchange_.variance_rate[i]), Pack(inverse_size_),
                                          load(&exchange_.variance[i])));
      });
    }
    if (process_.is_typed()) watch_for_nan(exchange_, mishaps_, own_step, size_);
    return update;
  }

  /// The same where each example makes a step, with the schedule, and with v's step taken.
  [[gnu::always_inline]] Update respond(const LaneExample& example) {
    return paced(ask(example, example.step), example.step);
  }

  [[gnu::always_inline]] Update paced(Update update, std::int64_t step) {
    if (!schedule_.is_constant()) update = update.times(schedule_.at(step));
    if (process_.trains_outputs()) move_outputs(exchange_, update);
    return update;
  }

  const RuleProcess& process_;
  std::size_t students_;
  std::size_t teachers_;
  std::size_t rows_;
  std::size_t first_student_;
  std::span<const Shell> shells_;
  std::size_t shell_entries_;
  std::vector<Lanes> entries_;
  std::span<Lanes> along_;           ///< R
  std::span<Lanes> across_;          ///< L
  std::vector<Lanes> held_lengths_;  ///< Euclidean and squared, under a constraint
  Exchange exchange_;                ///< holds c and v
  Schedule::Cursor schedule_;
  std::array<StreamKey, kMaxLanes> keys_;
  const Likelihood* labeller_;
  const FieldLearner* learner_;
  double size_;
  double inverse_size_;
  bool reads_more_;

 private:
  void set(std::size_t lane, const RuleState& state);
  void start_in_shells(std::size_t lane);
  /// The students as vectors of the lane's world.
  [[nodiscard]] std::vector<Vector> shell_weights(std::size_t lane) const;
  [[nodiscard]] Overlaps overlaps_of(std::size_t lane) const;
  [[nodiscard]] std::vector<double> outputs_of(std::size_t lane) const;
  /// Q_kl and R_km, without shells.
  [[nodiscard]] Pack student_overlap(std::size_t k, std::size_t l, std::size_t i) const;
  [[nodiscard]] Pack teacher_overlap(std::size_t k, std::size_t m, std::size_t i) const;
  void find_overlap();
  void find_input_norms(const LaneExample& example);
  void find_lengths();
  /// Whatever the rule asks for besides fields and labels.
  void find_the_rest(const LaneExample& example);

  std::array<Mishap, kMaxLanes> mishaps_;
  std::vector<World> worlds_;         ///< with shells, one for each lane
  std::vector<Lanes> teacher_parts_;  ///< the first teacher's length in each shell
};

std::unique_ptr<LaneStates> lanes_of_one_field(const RuleProcess& process);
std::unique_ptr<LaneStates> lanes_of_one_field_in_shells(const RuleProcess& process);
std::unique_ptr<LaneStates> lanes_of_any_fields(const RuleProcess& process);
std::unique_ptr<LaneStates> lanes_with_general_step(const RuleProcess& process);

}  // namespace learnsweep
