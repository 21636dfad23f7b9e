#include <random>

#include <gtest/gtest.h>

#include "support/experiment.hpp"

namespace learnsweep::test {
namespace {

std::size_t size_of_final_state(const learnsweep::Setup& setup) {
  Trajectory trajectory;
  Monitor monitor;
  simulate(std::vector<Assignment>{{&setup, &trajectory}}, monitor, {.keep_full_state = true});
  EXPECT_EQ(trajectory.status, Status::done) << trajectory.message;
  return trajectory.state.size();
}

TEST(StateSize, IsExactAtSizesThatWereNotCounted) {
  const Point field{{"task", "logistic"}, {"noise", 0.5}, {"learner", "sgd"}, {"engine", "full"}};
  const Point network = changed(field, {{"task", "committee"}, {"learner", "network"}, {"K", 3.0}});
  const Point heavy = changed(network, {{"batch", 3.0}, {"momentum", 0.5}, {"eta_output", 0.1}});
  const Point shells{{"spectrum", "1/j"}, {"shells", 3.0}, {"engine", "reduced"}};
  const std::vector<Point> points{
      field,
      field.with("engine", "reduced"),
      field.with("learner", "bayes-scalar"),
      field.with("learner", "bayes-diagonal"),
      field.with("learner", "natural-gradient").with("condition", 4.0),
      field.with("learner", "batch-map"),
      changed(field, shells),
      network,
      changed(network, {{"learner", "bayes"}, {"K", 2.0}, {"activation", "linear"}}),
      heavy,
      heavy.with("engine", "reduced"),
      changed(heavy, shells),
      heavy.with("optimiser", "adam").with("averaging", "1/t"),
      changed(heavy, shells).with("averaging", "1/t"),
      heavy.with("engine", "reduced").with("teacher_drift", 0.1),
      {{"task", "axis"}, {"learner", "bayes"}}};
  std::mt19937 random(1);  // NOLINT(cert-msc*): the test must repeat
  for (const Point& point : points) {
    for (int draw = 0; draw < 4; ++draw) {
      const Point sized = point.with("N", static_cast<double>(20 + random() % 200));
      const learnsweep::Setup setup = setup_of(sized, {0.1});
      EXPECT_EQ(estimate(setup).state_size, size_of_final_state(setup)) << sized.describe();
    }
  }
}

/// A model of a user's own that says nothing of its cost. It keeps a square matrix and a number.
class Uncosted final : public Process {
 public:
  explicit Uncosted(std::uint64_t size) : size_(size) {}
  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] const InputLaw& inputs() const override { return inputs_; }
  [[nodiscard]] NoiseNeeds noise_needs() const override { return {}; }
  [[nodiscard]] bool provides(std::string_view /*quantity*/) const override { return false; }
  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override {
    return std::make_unique<Square>(world.size());
  }

 private:
  struct Square final : State {
    explicit Square(std::size_t size) : numbers(size * size + 1) {}
    void learn(const Example& /*example*/) override {}
    void observe(std::int64_t /*step*/, const Recorder& /*recorder*/,
                 const Interruption& /*interruption*/) const override {}
    void archive(Archive& archive) override { archive(numbers); }
    std::vector<double> numbers;
  };
  struct Plain final : InputLaw {
    [[nodiscard]] std::string identity() const override { return "plain"; }
  };

  std::uint64_t size_;
  Plain inputs_;
};

TEST(StateSize, NeedsNoFormulaAndNoRoomForTheState) {
  for (const std::uint64_t size : {2, 49, 1001, 10'000'019}) {
    const Cost cost = Uncosted(size).cost(Engine::full, 10, {});
    EXPECT_EQ(cost.state_size, size * size + 1);
    EXPECT_EQ(cost.memory_bytes, 8 * cost.state_size);
  }
  const Point huge{{"task", "perceptron"}, {"learner", "bayes-diagonal"}, {"N", 1e9 + 7}};
  EXPECT_EQ(estimate(setup_of(huge, {1})).state_size, 2'000'000'014);
}

}  // namespace
}  // namespace learnsweep::test
