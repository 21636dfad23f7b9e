// A rule on the full engine.
#include <cmath>
#include <type_traits>

#include "learnsweep/models/step.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/spaces/block_space.hpp"
#include "models/spaces/tracked_vector.hpp"
#include "models/spaces/units_in_lanes.hpp"

namespace learnsweep {
namespace {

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
    const Example& example = *own_.example;
    const double field = example.projected == own_.weights[0].data()
                             ? example.projected_field
                             : dot(own_.weights[0], example.x);
    repeat(example_length_, example.squared_length);
    return own_.show({&field, 1});
  }

  void end_step() {
    const auto [kept, gained] = first_move();
    const Example& example = *own_.example;
    if (gained != 0 || kept != 1) {
      example.upcoming != nullptr
          ? scale_and_add_fetching(kept, own_.weights[0], gained, example.x, example.upcoming)
          : scale_and_add(kept, own_.weights[0], gained, example.x);
    }
    if (example.step % kStepsPerLengthCheck != 0) return;
    placed();  // the running length loses its digits as w shrinks
    if (const double factor = lift(0); factor != 1) learnsweep::scale(own_.weights[0], factor);
  }

  [[nodiscard]] const std::vector<Vector>& shown() const { return own_.weights; }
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
      : student_(process, process.traits().takes_packed),
        own_{process, world, student_.exchange},
        space_(own_),
        chain_(process.links(), student_.trained()) {
    student_.set(0, process.traits().variance.value_or(0),
                 process.target().start_scalars(&world.key));
    chain_.start(space_, 0);
  }

  void learn(const Example& example) override {
    if constexpr (kWaits) {
      if (!space_.completes_block(example)) return;
      catch_up();
      space_.close_block();
    } else {
      step_on(example);
    }
  }

  [[nodiscard]] const double* leading_vector() const override {
    return std::is_same_v<OwnSpace, OneVector> ? own_.weights[0].data() : nullptr;
  }

  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    RuleState state = measured();
    student_.check(0);
    const RuleProcess& process = own_.process;
    const std::vector<Vector>& shown = space_.shown();
    state.alpha = static_cast<double>(step) / static_cast<double>(process.size());
    state.world = &own_.world;
    state.weights = shown;
    state.interruption = interruption;
    const Observation observation{own_.world, step, recorder, interruption, state.scalars};
    state.inputs = process.target().inputs_of(observation, shown);
    process.report(state, recorder);
    if (!std::isfinite(state.overlaps.squared_length())) return;
    process.target().observe(observation, shown,
                             std::span(&state.variance, process.traits().variance ? 1 : 0));
  }

  void archive(Archive& archive) override {
    catch_up();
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
    catch_up();
    own_.weights = state->overlaps.weights(own_.world);
    student_.set(0, state->variance, state->scalars);
    space_.placed();
    return true;
  }

 private:
  static constexpr bool kWaits = std::is_same_v<OwnSpace, BlockSpace>;

  [[gnu::always_inline]] void step_on(const Example& example) const {
    own_.example = &example;
    if (!space_.begin_step()) return;
    take_step(space_, student_, chain_, example.step);
    space_.end_step();
  }

  /// Learns the examples that wait. The time at which that happens changes no bit.
  void catch_up() const {
    if constexpr (kWaits) {
      while (const Example* example = space_.next_waiting()) step_on(*example);
    }
  }

  [[nodiscard]] RuleState measured() const {
    catch_up();
    return {own_.process.target().measure(space_.shown(), own_.world),
            student_.exchange.variance[0], student_.scalars(0, chain_)};
  }

  mutable Student student_;
  mutable DenseStudents own_;
  mutable OwnSpace space_;
  mutable Chain chain_;
};

}  // namespace

std::unique_ptr<State> RuleProcess::start(const World& world) const {
  if (has_one_vector()) return std::make_unique<DenseState<OneVector>>(*this, world);
  if (block_size() > 0) return std::make_unique<DenseState<BlockSpace>>(*this, world);
  if (students() > kMaxUnits && links_.empty() && traits_.takes_packed)
    return std::make_unique<DenseState<UnitsInLanes>>(*this, world);
  return std::make_unique<DenseState<DenseSpace>>(*this, world);
}

}  // namespace learnsweep
