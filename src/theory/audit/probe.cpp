#include "theory/audit/probe.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engines/drifting_teachers.hpp"
#include "learnsweep/engines/example_sources.hpp"
#include "learnsweep/engines/setup.hpp"

namespace learnsweep {

/// One or more copies of a state, which each take their own fresh example.
class StepProbe::Stepper {
 public:
  virtual ~Stepper() = default;
  [[nodiscard]] virtual std::size_t copies() const = 0;
  /// Places the first copy.
  virtual bool place(const Order& order) = 0;
  [[nodiscard]] virtual Order order(std::size_t copy) const = 0;
  virtual void archive(std::size_t copy, Archive& archive) = 0;
  virtual void learn(std::int64_t step) = 0;
  /// Makes any chance that is not the example's independent of earlier steps. The copies are lost.
  virtual void renew() {}

  std::int64_t drawn = 0;  ///< the number of the next example
};

namespace {

class FullStepper final : public StepProbe::Stepper {
 public:
  FullStepper(const Process& process, std::uint64_t seed)
      : world_(make_world({seed, process.size(), 0}, process)),
        drift_(world_, process.teacher_drift()),
        examples_(world_, process.inputs(), process.noise_needs()),
        state_(process.start(world_)) {}

  [[nodiscard]] std::size_t copies() const override { return 1; }
  bool place(const Order& order) override { return state_->place(order); }
  [[nodiscard]] Order order(std::size_t /*copy*/) const override {
    return state_->order_parameters();
  }
  void archive(std::size_t /*copy*/, Archive& archive) override {
    state_->archive(archive);
    drift_.archive(archive);
  }
  void learn(std::int64_t step) override {
    Example example = examples_.at(drawn++);
    example.step = step;
    state_->learn(example);
    drift_.after(drawn - 1);
  }

 private:
  World world_;
  DriftingTeachers drift_;
  ExampleSource examples_;
  std::unique_ptr<State> state_;
};

class LaneStepper final : public StepProbe::Stepper {
 public:
  LaneStepper(const Process& process, std::uint64_t seed)
      : process_(process),
        keys_(kMaxLanes),
        examples_(keys_, process, process.noise_needs()),
        states_(process.lanes()) {
    for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
      keys_[lane] = {seed, process.size(), lane};
      states_->start(lane, keys_[lane]);
    }
  }

  [[nodiscard]] std::size_t copies() const override { return kMaxLanes; }
  bool place(const Order& order) override { return states_->place(0, order); }
  [[nodiscard]] Order order(std::size_t copy) const override {
    return states_->order_parameters(copy);
  }
  void archive(std::size_t copy, Archive& archive) override { states_->archive(copy, archive); }
  void learn(std::int64_t step) override {
    LaneExample example = examples_.at(drawn++);
    example.step = step;
    states_->learn(example);
  }
  // A teacher's turn depends on the replica and the step alone.
  void renew() override {
    if (process_.teacher_drift().rate == 0) return;
    states_ = process_.lanes();
    for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
      StreamKey key = keys_[lane];
      key.replica += static_cast<std::uint64_t>(drawn) * kMaxLanes;
      states_->start(lane, key);
    }
  }

 private:
  const Process& process_;
  std::vector<StreamKey> keys_;
  LaneExampleSource examples_;
  std::unique_ptr<LaneStates> states_;
};

Model model_of_size(const Catalog& catalog, const Point& point, double size) {
  const Point any_engine = point.with("engine", "auto");
  while (true) {
    try {
      return catalog.build(any_engine.with("N", size));
    } catch (const Refusal&) {
      if (size >= point.number("N")) throw;
      size = std::min(2 * size, point.number("N"));
    }
  }
}

}  // namespace

double norm(std::span<const double> vector) {
  return std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
}

StepProbe::StepProbe(const Catalog& catalog, const Point& point, double size, std::uint64_t seed)
    : model_(model_of_size(catalog, point, size)) {
  if (reduced()) {
    stepper_ = std::make_unique<LaneStepper>(process(), seed);
  } else {
    stepper_ = std::make_unique<FullStepper>(process(), seed);
  }
  start_ = stepper_->order(0);
}

StepProbe::~StepProbe() = default;

double StepProbe::step_time(double alpha) const {
  return static_cast<double>(step_at(alpha, process().size())) / size();
}

std::size_t StepProbe::affordable(std::size_t wanted) const {
  constexpr std::size_t kCheapOrderParameters = 16;
  return wanted * kCheapOrderParameters / std::max(start_.size(), kCheapOrderParameters);
}

std::optional<Order> StepProbe::nearest(const Order& order) {
  if (!stepper_->place(order)) return std::nullopt;
  return stepper_->order(0);
}

void StepProbe::rewind() {
  stepper_->drawn = 0;
}

void StepProbe::sample(const Situation& from, std::size_t count,
                       const std::function<void(std::span<const double>)>& take) {
  const std::optional<Order> before = nearest(from.order);
  if (!before) return;
  std::vector<double> saved;
  Archive saving = Archive::saving_to(saved);
  stepper_->archive(0, saving);

  for (std::size_t taken = 0; taken < count; taken += stepper_->copies()) {
    stepper_->renew();
    for (std::size_t copy = 0; copy < stepper_->copies(); ++copy) {
      Archive restoring = Archive::restoring_from(saved);
      stepper_->archive(copy, restoring);
    }
    stepper_->learn(step_at(from.alpha, process().size()));
    for (std::size_t copy = 0; copy < stepper_->copies(); ++copy) {
      Order increment = stepper_->order(copy);
      for (std::size_t i = 0; i < increment.size(); ++i) {
        increment[i] = size() * (increment[i] - (*before)[i]);
      }
      take(increment);
    }
  }
  // Later samples must meet the same teachers.
  Archive restoring = Archive::restoring_from(saved);
  stepper_->archive(0, restoring);
}

}  // namespace learnsweep
