// A rule on the full engine.
#include <algorithm>
#include <array>
#include <cmath>

#include "learnsweep/models/step.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/spaces/tracked_vector.hpp"

namespace learnsweep {
namespace {

/// Only the first lane counts, but a Pack that is loaded just after one number was stored waits.
void repeat(Lanes& lanes, double value) {
  put(lanes, 0, Pack(value));
}

/// The students as N-vectors, and the example that they are learning.
struct DenseStudents {
  /// Completes the exchange, given the students' fields.
  [[gnu::always_inline]] Exchange& show(std::span<const double> fields) const {
    const Rule::Traits& traits = process.traits();
    for (std::size_t k = 0; k < fields.size(); ++k) repeat(exchange.field[k], fields[k]);
    repeat(exchange.label, process.target().label(*example));
    if (traits.reads_length) repeat(exchange.squared_length, q());
    if (traits.reads_overlap)
      repeat(exchange.overlap, world.overlap(weights[0], world.teachers[0]));
    repeat(exchange.input_norm, example->squared_length * inverse_size);
    return exchange;
  }

  [[nodiscard]] double q() const {
    double sum = 0;
    for (const Vector& student : weights) sum += world.overlap(student, student);
    return sum;
  }

  const RuleProcess& process;
  const World& world;
  Exchange& exchange;
  std::vector<Vector> weights = process.target().start_weights(world);
  double inverse_size = 1 / static_cast<double>(world.size());
  const Example* example = nullptr;
};

/// Any number of students, with any links.
class DenseSpace final : public Space {
 public:
  static constexpr bool kAlwaysSavesVariance = false;

  explicit DenseSpace(DenseStudents& students)
      : Space(students.exchange.count, students.weights.size()),
        own_(students),
        memories_(students.process.memories()) {
    for (std::vector<Vector>& memory : memories_) memory = zeros();
    if (students.process.stepping().batch > 1) collected_ = zeros();
  }

  /// False once the students have diverged. They then stay as they are, past the threshold.
  bool begin_step() {
    if (diverged_) return false;
    project(own_.weights, own_.example->x, fields_.data());
    const auto is_huge = [](double field) { return std::abs(field) > kHugeField; };
    if (std::ranges::any_of(std::span(fields_).first(students()), is_huge))
      diverged_ = own_.q() > kDivergenceThreshold;
    return !diverged_;
  }
  Exchange& fields() { return own_.show(std::span(fields_).first(students())); }
  void move(const Move& move) { add(kStudents, move); }
  void end_step() {}

  void squared_length(std::size_t k, Lanes& out) override {
    repeat(out, dot(own_.weights[k], own_.weights[k]));
  }

  void along_direction(std::size_t k, const Move& move, Lanes& out) override {
    const auto [factor, vector] = direction(k, move);
    const bool is_input = vector.data() == own_.example->x.data();
    repeat(out, move.scale * factor * (is_input ? fields_[k] : dot(own_.weights[k], vector)));
  }

  void scale(VectorSet set, std::size_t k, const Lanes& factor) override {
    learnsweep::scale(vectors(set)[k], factor[0]);
  }

  void add(VectorSet set, const Move& move) override {
    const double keep = 1 - move.shrinkage;
    for (std::size_t k = 0; k < students(); ++k) {
      const auto [factor, vector] = direction(k, move);
      const double gain = move.gain * move.scale * factor;
      if (gain != 0 || keep != 1) scale_and_add(keep, vectors(set)[k], gain, vector);
    }
    if (move.memory) return;
    for (Vector& sum : collected_) std::ranges::fill(sum, 0.0);
  }

  void collect(double scale) override {
    for (std::size_t k = 0; k < students(); ++k) {
      const double gain = scale * own_.exchange.force[k][0];
      if (gain != 0) scale_and_add(1, collected_[k], gain, own_.example->x);
    }
  }

  void placed() { diverged_ = false; }

  void archive_students(Archive& archive) {
    archive(diverged_);
    archive_each(own_.weights, archive);
  }
  void archive_sums(Archive& archive) {
    for (std::vector<Vector>& memory : memories_) archive_each(memory, archive);
    archive_each(collected_, archive);
  }

 private:
  [[nodiscard]] std::vector<Vector> zeros() const {
    std::vector<Vector> set(students());
    for (Vector& vector : set) vector.resize(own_.weights[0].size());
    return set;
  }
  std::vector<Vector>& vectors(VectorSet set) {
    return set == kStudents ? own_.weights : memories_[set];
  }

  /// As a factor and a vector, without the move's scale.
  std::pair<double, std::span<const double>> direction(std::size_t k, const Move& move) {
    if (move.memory) return {1, memories_[*move.memory][k]};
    if (!collected_.empty()) return {1, collected_[k]};
    return {own_.exchange.force[k][0], own_.example->x};
  }

  void archive_each(std::vector<Vector>& vectors, Archive& archive) const {
    for (Vector& vector : vectors) archive(std::span(vector).first(own_.world.size()));
  }

  DenseStudents& own_;
  std::vector<std::vector<Vector>> memories_;
  std::vector<Vector> collected_;
  std::array<double, kMaxUnits> fields_{};
  bool diverged_ = false;
};

/// The faster space for one field. It also skips a move that is 0.
class OneVector final : public TrackedVector {
 public:
  static constexpr bool kAlwaysSavesVariance = true;

  explicit OneVector(DenseStudents& students) : TrackedVector(students.exchange), own_(students) {
    input_length_ = &example_length_;
    placed();
  }

  static bool begin_step() { return true; }
  Exchange& fields() {
    const double field = dot(own_.weights[0], own_.example->x);
    repeat(example_length_, own_.example->squared_length);
    return own_.show({&field, 1});
  }

  void end_step() {
    const double kept = keep(0).get(0);
    const double gained = gain(0).get(0);
    if (gained != 0 || kept != 1) scale_and_add(kept, own_.weights[0], gained, own_.example->x);
    if (own_.example->step % kStepsPerLengthCheck != 0) return;
    placed();  // the running length loses its digits as w shrinks
    if (const double factor = lift(0); factor != 1) learnsweep::scale(own_.weights[0], factor);
  }

  void placed() { repeat(length, dot(own_.weights[0], own_.weights[0])); }

  void archive_students(Archive& archive) {
    archive(own_.weights[0]);
    archive(length[0]);
  }
  void archive_sums(Archive& /*archive*/) {}

 private:
  Lanes example_length_;
  DenseStudents& own_;
};

template <class OwnSpace>
class DenseState final : public State {
 public:
  DenseState(const RuleProcess& process, const World& world)
      : student_(process),
        own_{process, world, student_.exchange},
        space_(own_),
        chain_(process.links()) {
    student_.set(0, process.traits().variance.value_or(0),
                 process.target().start_outputs(&world.key));
    chain_.start(space_, 0);
  }

  void learn(const Example& example) override {
    own_.example = &example;
    if (!space_.begin_step()) return;
    take_step(space_, student_, chain_, example.step);
    space_.end_step();
  }

  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    student_.check(0);
    const RuleProcess& process = own_.process;
    RuleState state = measured();
    state.alpha = static_cast<double>(step) / static_cast<double>(process.size());
    Observation observation{own_.world, step, recorder, interruption};
    state.inputs = process.target().inputs_of(observation, own_.weights);
    process.report(state, recorder);
    if (!std::isfinite(state.overlaps.squared_length())) return;
    observation.outputs = state.outputs;
    process.target().observe(observation, own_.weights,
                             std::span(&state.variance, process.traits().variance ? 1 : 0));
  }

  void archive(Archive& archive) override {
    space_.archive_students(archive);
    student_.archive(0, archive, OwnSpace::kAlwaysSavesVariance);
    space_.archive_sums(archive);
    chain_.archive(0, archive);
  }

  [[nodiscard]] std::vector<double> order_parameters() const override {
    const RuleState state = measured();
    return own_.process.to_order(state.overlaps.order_parameters(), state);
  }

  bool place(std::span<const double> order) override {
    const std::optional<RuleState> state = own_.process.from_order(order);
    if (!state) return false;
    own_.weights = state->overlaps.weights(own_.world);
    student_.set(0, state->variance, state->outputs);
    space_.placed();
    return true;
  }

 private:
  [[nodiscard]] RuleState measured() const {
    return {own_.process.target().measure(own_.weights, own_.world), student_.exchange.variance[0],
            student_.outputs(0)};
  }

  Student student_;
  DenseStudents own_;
  OwnSpace space_;
  Chain chain_;
};

}  // namespace

std::unique_ptr<State> RuleProcess::start(const World& world) const {
  if (has_one_vector()) return std::make_unique<DenseState<OneVector>>(*this, world);
  return std::make_unique<DenseState<DenseSpace>>(*this, world);
}

}  // namespace learnsweep
