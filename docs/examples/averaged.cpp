// The averaged perceptron. It learns as the perceptron does, and answers with the mean of all the
// weights that it has had, in which much of their noise cancels.
#include <cstdint>
#include <memory>

#include <learnsweep/cli/program.hpp>
#include <learnsweep/models/lesson.hpp>
#include <learnsweep/numerics/vector_algebra.hpp>

using namespace learnsweep;

class Averaged final : public State {
 public:
  Averaged(const Lesson& lesson, double eta)
      : lesson_(lesson), rate_(eta / lesson.size()), weights_(lesson.start()), mean_(weights_) {}

  void learn(const Example& example) override {
    const double y = lesson_.label(example);
    if (y * dot(weights_, example.x) <= 0) scale_and_add(1, weights_, rate_ * y, example.x);
    const double share = 1 / static_cast<double>(example.step + 2);
    scale_and_add(1 - share, mean_, share, weights_);
  }

  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    lesson_.observe(mean_, step, recorder, interruption);
  }

  // All that `learn` changes.
  void archive(Archive& archive) override {
    archive(weights_);
    archive(mean_);
  }

 private:
  Lesson lesson_;
  double rate_;
  Vector weights_;
  Vector mean_;
};

int main(int argc, char** argv) {
  Catalog catalog = standard_catalog();
  const auto build = [](Keys& keys) {
    return make_state_process(keys, [eta = keys.number("eta")](const Lesson& lesson) {
      return std::make_unique<Averaged>(lesson, eta);
    });
  };
  catalog.add(LearnerEntry{"averaged", "the mean of a perceptron", {"classification"}, build});
  return run_program(argc, argv, catalog);
}
