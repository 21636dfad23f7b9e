// Opper's learner, equations (4) and (5), on the unsupervised task. For `shift` and `clusters` the
// normalised likelihood is exp(−U(w·x) − s²|w|²/2). Its Gaussian factor is absorbed exactly,
//
//   w ← (I + s²C)⁻¹ w        C ← (I + s²C)⁻¹ C
//
// and the usual step follows. The state is the precision C⁻¹, to which both factors just add.
#include <memory>

#include "learnsweep/models/catalog.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/posterior/belief.hpp"
#include "models/posterior/entries.hpp"
#include "models/posterior/likelihood_process.hpp"

namespace learnsweep {
namespace {

Cholesky factorised(const Matrix& precision) {
  Cholesky factor(precision);
  if (!factor.positive()) throw Breakdown("the precision matrix is no longer positive definite");
  return factor;
}

class AxisBayesState final : public State {
 public:
  AxisBayesState(const LikelihoodProcess& process, const World& world)
      : process_(process),
        world_(world),
        mean_(process.target().start_weights(world).front()),
        precision_(Matrix::scaled_identity(world.size(), process.prior_precision())) {}

  void learn(const Example& example) override {
    absorb(example);
    if (process_.forgetting()) fade(process_.forgetting().after(1));
  }

  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    process_.report({world_, step, recorder, interruption}, mean_,
                    isotropic_ ? Matrix::scaled_identity(world_.size(), 1 / precision_(0, 0))
                               : factorised(precision_).inverse());
  }

  void archive(Archive& archive) override {
    archive(std::span(mean_).first(world_.size()));
    archive_symmetric(precision_, archive);
    archive(isotropic_);
  }

 private:
  void absorb(const Example& example) {
    const double signal = process_.setting().potential()->signal();
    precision_.add_to_diagonal(signal * signal);
    pull_ = mean_;
    direction_.assign(example.x.begin(), example.x.end());
    if (isotropic_) {
      scale(pull_, 1 / precision_(0, 0));
      scale(direction_, 1 / precision_(0, 0));
    } else {
      const Cholesky factor = factorised(precision_);
      factor.solve(pull_);
      factor.solve(direction_);
    }
    scale_and_add(1, mean_, -signal * signal, pull_);

    const double variance = dot(direction_, example.x);
    const Evidence evidence = process_.model().averaged(0, dot(mean_, example.x), variance);
    check_gain({evidence.g1, evidence.g2}, variance);
    scale_and_add(1, mean_, evidence.g1, direction_);
    if (evidence.g2 == 0) return;
    isotropic_ = false;
    const double weight = -evidence.g2 / (1 + evidence.g2 * variance);
    for (std::size_t j = 0; j < world_.size(); ++j) {
      scale_and_add(1, precision_.column(j), weight * example.x[j], example.x);
    }
  }

  void fade(const Fading& fading) {
    scale(mean_, fading.mean);
    if (isotropic_) {
      const double precision = 1 / (fading.covariance / precision_(0, 0) + fading.prior);
      for (std::size_t j = 0; j < world_.size(); ++j) precision_(j, j) = precision;
      return;
    }
    Matrix covariance = factorised(precision_).inverse();
    for (std::size_t j = 0; j < world_.size(); ++j) scale(covariance.column(j), fading.covariance);
    covariance.add_to_diagonal(fading.prior);
    precision_ = factorised(covariance).inverse();
  }

  const LikelihoodProcess& process_;
  const World& world_;
  Vector mean_;
  Matrix precision_;
  /// A linear potential keeps C a multiple of I, and a step then needs no factorisation.
  bool isotropic_ = true;
  Vector pull_;       ///< scratch for Cw
  Vector direction_;  ///< scratch for Cx
};

class AxisBayesProcess final : public LikelihoodProcess {
 public:
  explicit AxisBayesProcess(Keys& keys)
      : LikelihoodProcess(keys, {.shape = CovarianceShape::full,
                                 .smoothness = Setting::Smoothness::any,
                                 .why_irreducible = "it keeps a matrix",
                                 .can_forget = true}) {
    if (keys.choice("potential") == "spike") {
      throw Refusal("potential",
                    "bayes cannot learn a spike, whose likelihood is undefined for long weights",
                    "Use the learner bayes-scalar or sgd, or another potential.");
    }
    if (setting().potential()->even() && setting().start.limit.squared_length() == 0) {
      throw Refusal("q0", "symmetry would hold bayes at w = 0 for ever on this potential",
                    "Set q0 above 0, for example 0.1.");
    }
  }

  [[nodiscard]] Cost cost(Engine engine, std::int64_t steps,
                          std::span<const Quantity> quantities) const override {
    const auto n = static_cast<double>(size());
    Cost cost = LikelihoodProcess::cost(engine, steps, quantities);
    cost.step_vector_adds = 30 * n;
    if (!setting().potential()->even()) return cost;
    // Each step factorises the matrix, and each recording inverts it. So does forgetting, twice.
    cost.step_seconds += 3e-9 * n * n;
    cost.step_matrix_adds = n * n * n * (forgetting() ? 13 : 1) / 6;
    cost.observation_matrix_adds = n * n * n;
    cost.measuring_bytes += 2 * Matrix::bytes(n, n);
    return cost;
  }

  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override {
    return std::make_unique<AxisBayesState>(*this, world);
  }
};

}  // namespace

void add_bayes_axis(Catalog& catalog) {
  catalog.add(LearnerEntry{"bayes",
                           "Opper's Gaussian posterior with a full covariance; not on spike",
                           {"axis"},
                           [](Keys& keys) { return std::make_unique<AxisBayesProcess>(keys); },
                           LearnerEntry::Method::bayesian});
}

}  // namespace learnsweep
