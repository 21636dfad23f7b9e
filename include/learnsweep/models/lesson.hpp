#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

class Target;

/// One replica's task, as a learner with one field meets it. A State keeps a copy.
class Lesson {
 public:
  Lesson(const Target& target, const World& world) : target_(&target), world_(&world) {}

  /// N
  [[nodiscard]] double size() const { return static_cast<double>(world_->size()); }
  /// The weights that the keys `start`, `q0` and `r0` ask for.
  [[nodiscard]] Vector start() const;
  [[nodiscard]] double label(const Example& example) const;
  /// For `State::observe`: records q, r, eg and all else that follows from the weights.
  void observe(const Vector& weights, std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const;

 private:
  const Target* target_;
  const World* world_;
};

/// Gives a replica at its start. Threads share it.
using StateMaker = std::function<std::unique_ptr<State>(const Lesson&)>;

/// For `LearnerEntry::build`: the Process of a learner that is its State and nothing more. It reads
/// the keys of the task and the start, and runs on the full engine. The learner gets `record`,
/// `measure`, `until` and the best curves.
std::unique_ptr<Process> make_state_process(Keys& keys, StateMaker make);

}  // namespace learnsweep
