// learnsweep with one more learner, for tests of the runner: the perceptron rule, with a `fault`.
// Faults strike only while the current folder has a file called "armed". A file called "revised"
// stands for a later release, in which hebb has other numbers on the full engine.

#include <chrono>
#include <csignal>
#include <filesystem>
#include <new>
#include <stdexcept>
#include <thread>

#include "learnsweep/cli/program.hpp"

namespace learnsweep {
namespace {

bool armed() {
  return std::filesystem::exists("armed");
}

class FaultyState final : public State {
 public:
  FaultyState(std::unique_ptr<State> sound, std::string fault)
      : sound_(std::move(sound)), fault_(std::move(fault)) {}

  void learn(const Example& example) override {
    if (fault_ != "none" && fault_ != "theory" && armed()) {
      if (fault_ == "throw") throw std::runtime_error("the fuse blew");
      if (fault_ == "kill") std::raise(SIGKILL);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    sound_->learn(example);
  }
  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    sound_->observe(step, recorder, interruption);
  }
  void archive(Archive& archive) override { sound_->archive(archive); }

 private:
  std::unique_ptr<State> sound_;
  std::string fault_;
};

class FaultyProcess final : public Process {
 public:
  FaultyProcess(std::unique_ptr<Process> sound, std::string fault)
      : sound_(std::move(sound)), fault_(std::move(fault)) {}

  [[nodiscard]] std::uint64_t size() const override { return sound_->size(); }
  [[nodiscard]] const InputLaw& inputs() const override { return sound_->inputs(); }
  [[nodiscard]] NoiseNeeds noise_needs() const override { return sound_->noise_needs(); }
  [[nodiscard]] bool provides(std::string_view quantity) const override {
    return quantity == "q" || quantity == "r" || quantity == "eg";
  }
  void predict(std::span<const std::int64_t> /*steps*/, std::span<const Recorder> /*recorders*/,
               const Interruption& /*interruption*/) const override {
    if (fault_ == "theory" && armed()) throw std::bad_alloc();
  }
  [[nodiscard]] Cost cost(Engine engine, std::int64_t steps,
                          std::span<const Quantity> quantities) const override {
    Cost cost = sound_->cost(engine, steps, quantities);
    if (fault_ == "dawdle") cost.step_seconds = 0.02;
    return cost;
  }
  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override {
    return std::make_unique<FaultyState>(sound_->start(world), fault_);
  }

 private:
  std::unique_ptr<Process> sound_;
  std::string fault_;
};

Catalog faulty_catalog() {
  Catalog catalog = standard_catalog();
  catalog.add(KeySpec{.name = "fault",
                      .meaning = "what goes wrong",
                      .kind = KeySpec::Kind::choice,
                      .fallback = "none",
                      .choices = {"none", "throw", "kill", "dawdle", "theory"}});
  for (LearnerEntry entry : catalog.learners()) {
    if (entry.name != "perceptron") continue;
    entry.name = "faulty";
    entry.build = [build = entry.build](Keys& keys) -> std::unique_ptr<Process> {
      std::unique_ptr<Process> sound = build(keys);
      return std::make_unique<FaultyProcess>(std::move(sound), keys.choice("fault"));
    };
    catalog.add(entry);
    break;
  }
  if (std::filesystem::exists("revised")) catalog.revise({{"learner", "hebb"}, {"engine", "full"}});
  return catalog;
}

}  // namespace
}  // namespace learnsweep

int main(int argc, char** argv) {
  return learnsweep::run_program(argc, argv, learnsweep::faulty_catalog());
}
