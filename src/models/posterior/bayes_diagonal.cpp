// Opper's learner, equations (4) and (5), keeping only the diagonal of C. With v = Σ C_i x_i²:
//
//   w_i += g1 C_i x_i        C_i += g2 (C_i x_i)²
#include <algorithm>
#include <memory>

#include "learnsweep/models/catalog.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/posterior/belief.hpp"
#include "models/posterior/entries.hpp"
#include "models/posterior/likelihood_process.hpp"

namespace learnsweep {
namespace {

class DiagonalState final : public State {
 public:
  DiagonalState(const LikelihoodProcess& process, const World& world)
      : process_(process),
        world_(world),
        mean_(process.target().start_weights(world).front()),
        variances_(mean_.size()) {
    std::fill_n(variances_.begin(), world.size(), 1 / process.prior_precision());
  }

  void learn(const Example& example) override {
    if (example.squared_length == 0) return;
    const double variance = dot(example.x, example.x, variances_);
    const Evidence evidence = process_.model().averaged(process_.target().label(example),
                                                        dot(mean_, example.x), variance);
    // Each C_i x_i² is at most v, so this keeps every C_i positive.
    check_gain({evidence.g1, evidence.g2}, variance);
    for (std::size_t i = 0; i < mean_.size(); i += kPackSize) {
      const Pack own = load(&variances_[i]);
      const Pack direction = own * load(&example.x[i]);
      store(&mean_[i], fma(Pack(evidence.g1), direction, load(&mean_[i])));
      store(&variances_[i], fma(evidence.g2 * direction, direction, own));
    }
  }

  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    process_.report({world_, step, recorder, interruption}, mean_, variances_);
  }

  void archive(Archive& archive) override {
    archive(std::span(mean_).first(world_.size()));
    archive(std::span(variances_).first(world_.size()));
  }

 private:
  const LikelihoodProcess& process_;
  const World& world_;
  Vector mean_;
  Vector variances_;
};

class DiagonalProcess final : public LikelihoodProcess {
 public:
  explicit DiagonalProcess(Keys& keys)
      : LikelihoodProcess(keys, {CovarianceShape::diagonal, Setting::Smoothness::any,
                                 "it keeps a variance for each weight"}) {}

  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override {
    return std::make_unique<DiagonalState>(*this, world);
  }
};

}  // namespace

void add_bayes_diagonal(Catalog& catalog) {
  catalog.add(LearnerEntry{"bayes-diagonal",
                           "bayes with one variance for each weight",
                           {"classification", "regression"},
                           [](Keys& keys) { return std::make_unique<DiagonalProcess>(keys); },
                           LearnerEntry::Method::bayesian});
}

}  // namespace learnsweep
