#include "learnsweep/models/lesson.hpp"

#include <utility>

#include "models/targets/network.hpp"

namespace learnsweep {
namespace {

class StateProcess final : public TargetProcess {
 public:
  StateProcess(Keys& keys, StateMaker make)
      : TargetProcess(make_target(Setting::read(keys, 1))), make_(std::move(make)) {}

  [[nodiscard]] bool provides(std::string_view quantity) const override {
    return target().provides(quantity);
  }
  [[nodiscard]] std::string why_no_flow() const override {
    return "the learner keeps a state that no equations are known for";
  }
  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override {
    return make_({target(), world});
  }

 private:
  StateMaker make_;
};

}  // namespace

Vector Lesson::start() const {
  return target_->start_weights(*world_).front();
}

double Lesson::label(const Example& example) const {
  return target_->label(example);
}

void Lesson::observe(const Vector& weights, std::int64_t step, const Recorder& recorder,
                     const Interruption& interruption) const {
  const Observation observation{*world_, step, recorder, interruption};
  target_->report_weights(observation, weights);
  target_->observe(observation, {&weights, 1}, {});
}

std::unique_ptr<Process> make_state_process(Keys& keys, StateMaker make) {
  return std::make_unique<StateProcess>(keys, std::move(make));
}

}  // namespace learnsweep
