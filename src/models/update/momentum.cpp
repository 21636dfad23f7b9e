#include <algorithm>

#include "models/update/links.hpp"

namespace learnsweep {
namespace {

/// Between moves, the memory holds momentum·m.
class MomentumLink final : public Link {
 public:
  MomentumLink(double momentum, const RateSchedule& rate, double size, std::size_t outputs,
               VectorSet memory)
      : rate_(rate), size_(size), memory_(memory) {
    remembered.resize(outputs);  // their own m
    std::ranges::fill(momentum_.value, momentum);
  }

  bool prepare(Space& space, Move& move) override {
    // Rules put the rate into their forces, and m must be free of it.
    const double now = rate_.rate(static_cast<double>(move.step) / size_);
    const double rate = now != 0 ? now : 1;
    space.add(memory_, {.scale = move.scale / rate, .memory = move.memory});
    scale_and_add_rows(space.lanes(), 1, remembered, 1, move.output_forces);
    move.memory = memory_;
    move.scale = 1;
    move.gain *= rate;
    move.output_forces = remembered;
    return true;
  }

  void finish(Space& space, const Move& /*move*/) override {
    for (std::size_t k = 0; k < space.students(); ++k) space.scale(memory_, k, momentum_);
    scale_and_add_rows(space.lanes(), momentum_[0], remembered, 0, remembered);
  }

 private:
  Lanes momentum_;
  RateSchedule rate_;
  double size_;
  VectorSet memory_;
};

}  // namespace

LinkKind momentum_link(double momentum, const RateSchedule& rate, double size,
                       std::size_t outputs) {
  const auto make = [=](VectorSet memory) {
    return std::make_unique<MomentumLink>(momentum, rate, size, outputs, memory);
  };
  return {.make = make, .memories = 1};
}

}  // namespace learnsweep
