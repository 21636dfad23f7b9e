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
        variances_(mean_.size()),
        fading_(process.forgetting().after(1)) {
    std::fill_n(variances_.begin(), world.size(), 1 / process.prior_precision());
  }

  void learn(const Example& example) override {
    const bool teaches = example.squared_length != 0;
    if (fading_.prior > 0) {
      move<true>(example.x, teaches ? gain_of(example) : Gain());
    } else if (teaches) {
      move<false>(example.x, gain_of(example));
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
  [[nodiscard]] Gain gain_of(const Example& example) const {
    const double variance = dot(example.x, example.x, variances_);
    const Evidence evidence = process_.model().averaged(process_.target().label(example),
                                                        dot(mean_, example.x), variance);
    // Each C_i x_i² is at most v, so this keeps every C_i positive.
    check_gain({evidence.g1, evidence.g2}, variance);
    return {evidence.g1, evidence.g2};
  }

  template <bool Fades>
  void move(std::span<const double> x, Gain gain) {
    const Fading fading = fading_;
    for (std::size_t i = 0; i < mean_.size(); i += kPackSize) {
      const Pack own = load(&variances_[i]);
      const Pack direction = own * load(&x[i]);
      const Pack mean = fma(Pack(gain.mean), direction, load(&mean_[i]));
      const Pack variance = fma(gain.covariance * direction, direction, own);
      store(&mean_[i], Fades ? fading.mean * mean : mean);
      store(&variances_[i], Fades ? fading.covariance * variance + fading.prior : variance);
    }
    if (Fades) std::ranges::fill(std::span(variances_).subspan(world_.size()), 0.0);
  }

  const LikelihoodProcess& process_;
  const World& world_;
  Vector mean_;
  Vector variances_;
  Fading fading_;
};

class DiagonalProcess final : public LikelihoodProcess {
 public:
  explicit DiagonalProcess(Keys& keys)
      : LikelihoodProcess(keys, {.shape = CovarianceShape::diagonal,
                                 .smoothness = Setting::Smoothness::any,
                                 .why_irreducible = "it keeps a variance for each weight",
                                 .can_forget = true}) {}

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
