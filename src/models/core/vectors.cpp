// A rule on the full engine.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/mishap.hpp"
#include "models/core/outputs.hpp"
#include "models/core/process.hpp"

namespace learnsweep {
namespace {

class RuleVectors : public State {
 public:
  RuleVectors(const RuleProcess& process, const World& world)
      : process_(process),
        world_(world),
        size_(static_cast<double>(world.size())),
        inverse_size_(1 / size_),
        weights_(process.target().start_weights(world)),
        variance_(process.traits().variance.value_or(0)),
        exchange_(process.students()),
        schedule_(process.schedule(), size_) {
    set_outputs(process.target().start_outputs(&world.key));
  }

  void learn(const Example& example) override {
    if (!find_fields(example)) return;
    const Update update = respond(example, fields());
    for (std::size_t k = 0; k < weights_.size(); ++k) {
      scale_and_add(1 - update.shrinkage, weights_[k], update.scale * exchange_.force[k][0],
                    example.x);
    }
  }

  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const final {
    mishap_.throw_if_met(process_.traits().typed_key);
    RuleState state = measured();
    state.alpha = static_cast<double>(step) / size_;
    Observation observation{world_, step, recorder, interruption};
    state.inputs = process_.target().inputs_of(observation, weights_);
    process_.report(state, recorder);
    if (!std::isfinite(state.overlaps.squared_length())) return;
    observation.outputs = state.outputs;
    process_.target().observe(observation, weights_,
                              std::span(&variance_, process_.traits().variance ? 1 : 0));
  }

  void archive(Archive& archive) override {
    archive(diverged_);
    for (Vector& weights : weights_) archive(std::span(weights).first(world_.size()));
    if (process_.traits().variance) archive(variance_);
    if (process_.is_typed()) mishap_.archive(archive);
    if (process_.target().shape().has_outputs) archive_first(exchange_.output, archive);
  }

  [[nodiscard]] std::vector<double> order_parameters() const final {
    const RuleState state = measured();
    return process_.to_order(state.overlaps.order_parameters(), state);
  }

  bool place(std::span<const double> order) override {
    const std::optional<RuleState> state = process_.from_order(order);
    if (!state) return false;
    weights_ = state->overlaps.weights(world_);
    variance_ = state->variance;
    set_outputs(state->outputs);
    diverged_ = false;
    mishap_ = {};
    return true;
  }

 protected:
  /// False once the students have diverged.
  bool find_fields(const Example& example) {
    if (diverged_) return false;
    project(weights_, example.x, fields_.data());
    if (std::ranges::any_of(fields(), [](double field) { return std::abs(field) > kHugeField; }))
      diverged_ = squared_length() > kDivergenceThreshold;
    return !diverged_;
  }

  [[nodiscard]] std::span<const double> fields() const {
    return std::span(fields_).first(weights_.size());
  }

  /// Only the first lane of each row counts on this engine.
  static void archive_first(std::vector<Lanes>& rows, Archive& archive) {
    for (Lanes& row : rows) archive(row[0]);
  }

  /// Leaves the forces in the exchange, and updates the variance. The rule sees the time of `step`.
  [[gnu::always_inline]] Update ask(const Example& example, std::span<const double> fields,
                                    std::int64_t step) {
    const auto repeat = [](Lanes& lanes, double value) { store(&lanes[0], Pack(value)); };
    for (std::size_t k = 0; k < fields.size(); ++k) repeat(exchange_.field[k], fields[k]);
    repeat(exchange_.label, process_.target().label(example));
    const Rule::Traits& traits = process_.traits();
    if (traits.reads_length) repeat(exchange_.squared_length, squared_length());
    if (traits.reads_overlap)
      repeat(exchange_.overlap, world_.overlap(weights_[0], world_.teachers[0]));
    repeat(exchange_.input_norm, example.squared_length * inverse_size_);
    repeat(exchange_.variance, variance_);
    const Update update =
        process_.rule().respond({static_cast<double>(step), size_, inverse_size_}, exchange_);
    if (traits.variance) variance_ += exchange_.variance_rate[0] * inverse_size_;
    if (process_.is_typed())
      mishap_.look_for(exchange_, 0, static_cast<double>(example.step) / size_);
    return update;
  }

  /// The same where each example makes a step, with the schedule, and with v's step taken.
  [[gnu::always_inline]] Update respond(const Example& example, std::span<const double> fields) {
    Update update = ask(example, fields, example.step);
    if (!schedule_.is_constant()) update = update.times(schedule_.at(example.step));
    if (process_.trains_outputs()) move_outputs(exchange_, update);
    return update;
  }

  const RuleProcess& process_;
  const World& world_;
  double size_;
  double inverse_size_;
  std::vector<Vector> weights_;
  double variance_;
  Exchange exchange_;
  Schedule::Cursor schedule_;
  Mishap mishap_;

 private:
  void set_outputs(std::span<const double> outputs) {
    for (std::size_t k = 0; k < outputs.size(); ++k) exchange_.output[k][0] = outputs[k];
  }

  [[nodiscard]] RuleState measured() const {
    RuleState state{process_.target().measure(weights_, world_), variance_};
    for (std::size_t k = 0; k < weights_.size() && process_.target().shape().has_outputs; ++k)
      state.outputs.push_back(exchange_.output[k][0]);
    return state;
  }

  [[nodiscard]] double squared_length() const {
    double q = 0;
    for (const Vector& weights : weights_) q += world_.overlap(weights, weights);
    return q;
  }

  /// The weights then stay as they are, past the threshold.
  bool diverged_ = false;
  std::array<double, kMaxUnits> fields_{};
};

/// The tuned path. It keeps w·w up to date without a pass over w, and skips an update that is 0.
class OneVector final : public RuleVectors {
 public:
  OneVector(const RuleProcess& process, const World& world) : RuleVectors(process, world) {
    running_length_ = dot(weights_[0], weights_[0]);
  }

  void learn(const Example& example) override {
    Vector& weights = weights_[0];
    const double field = dot(weights, example.x);
    const Update update = respond(example, {&field, 1});
    double keep = 1 - update.shrinkage;
    double gain = update.scale * exchange_.force[0][0];
    running_length_ =
        keep * (keep * running_length_ + 2 * gain * field) + gain * gain * example.squared_length;
    if (process_.traits().normalises && running_length_ > 0) {
      const double factor = std::sqrt((1 - variance_) / running_length_);
      keep *= factor;
      gain *= factor;
      running_length_ = 1 - variance_;
    }
    // NaN stays, so a length that passed the threshold cannot come back unseen.
    if (running_length_ > kDivergenceThreshold) keep = std::numeric_limits<double>::quiet_NaN();
    if (gain != 0 || keep != 1) scale_and_add(keep, weights, gain, example.x);
    if (example.step % kStepsPerLengthCheck != 0) return;

    // The running length loses its digits as w shrinks.
    running_length_ = dot(weights, weights);
    if (running_length_ > 0 && running_length_ < kVanishingLength) {
      scale(weights, std::sqrt(kLiftedLength / running_length_));
      running_length_ = kLiftedLength;
    }
  }

  void archive(Archive& archive) override {
    archive(weights_[0]);
    archive(running_length_);
    archive(variance_);
    if (process_.is_typed()) mishap_.archive(archive);
  }

  bool place(std::span<const double> order) override {
    if (!RuleVectors::place(order)) return false;
    running_length_ = dot(weights_[0], weights_[0]);
    return true;
  }

 private:
  double running_length_ = 0;
};

/// With a batch, a momentum or a constraint.
class GeneralVectors final : public RuleVectors {
 public:
  GeneralVectors(const RuleProcess& process, const World& world)
      : RuleVectors(process, world),
        stepping_(process.stepping()),
        sums_(stepping_.delays() ? weights_.size() : 0, Vector(weights_[0].size())),
        output_sums_(process.trains_outputs() ? weights_.size() : 0) {
    for (std::size_t k = 0; k < process.held_lengths().size(); ++k)
      lengths_.push_back(process.traits().normalises ? 1 : dot(weights_[k], weights_[k]));
  }

  void learn(const Example& example) override {
    if (!find_fields(example)) return;
    const std::int64_t first = stepping_.first_of_batch(example.step);
    const bool ends_batch = example.step + 1 - first == stepping_.batch;
    const Update update = ask(example, fields(), first);
    const double factor = schedule_.is_constant() ? 1 : schedule_.at(first);
    if (process_.trains_outputs())
      move_outputs(exchange_, update.times(factor), output_sums_, ends_batch, stepping_.momentum);
    const double rate = stepping_.deferred_rate(static_cast<double>(first) / size_);
    const double keep = 1 - factor * update.shrinkage * static_cast<double>(stepping_.batch);
    for (std::size_t k = 0; k < weights_.size(); ++k) {
      const double gain = update.scale / rate * exchange_.force[k][0];
      if (sums_.empty()) {
        move(k, keep, factor * gain, example.x);
        continue;
      }
      if (gain != 0) scale_and_add(1, sums_[k], gain, example.x);
      if (!ends_batch) continue;
      move(k, keep, factor * rate, sums_[k]);
      scale(sums_[k], stepping_.momentum);
    }
  }

  void archive(Archive& archive) override {
    RuleVectors::archive(archive);
    for (Vector& sum : sums_) archive(std::span(sum).first(world_.size()));
    archive_first(output_sums_, archive);
  }

 private:
  void move(std::size_t k, double keep, double gain, std::span<const double> direction) {
    Vector& weights = weights_[k];
    if (stepping_.constraint == Constraint::spherical)
      keep = 1 - gain * dot(weights, direction) / dot(weights, weights);
    scale_and_add(keep, weights, gain, direction);
    if (lengths_.empty()) return;
    // The second term turns an overflow into NaN.
    const double length = dot(weights, weights);
    scale(weights, std::sqrt(lengths_[k] / length) + 0 * length);
  }

  const Stepping& stepping_;
  std::vector<Vector> sums_;
  std::vector<Lanes> output_sums_;
  std::vector<double> lengths_;  ///< Euclidean, whatever the inputs' covariance is
};

}  // namespace

std::unique_ptr<State> RuleProcess::start(const World& world) const {
  if (has_general_step()) return std::make_unique<GeneralVectors>(*this, world);
  if (one_field()) return std::make_unique<OneVector>(*this, world);
  return std::make_unique<RuleVectors>(*this, world);
}

}  // namespace learnsweep
