// Opper's second simplification: an explicit schedule in place of the recursion for C. With J the
// Fisher matrix of the student's model at w, and g1 and g2 ≤ 0 from P(y|h) itself:
//
//   K = (t J(w) + (N/prior_variance) I)⁻¹        w += g1 Kx / (1 − g2 xᵀKx)
//
// The divisor tends to 1, and keeps early steps from exploding. For Gaussian inputs
// J = J_across Σ + (J_along − J_across) Σw wᵀΣ / q, so K is diagonal plus rank one.
#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "learnsweep/models/catalog.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/bounds/information.hpp"
#include "models/core/features.hpp"
#include "models/posterior/entries.hpp"
#include "models/posterior/likelihood_process.hpp"

namespace learnsweep {
namespace {

/// Empty if Σ is diagonal as it is.
std::optional<PrincipalAxes> axes_of(const World& world) {
  if (!world.features || !world.variances.empty()) return std::nullopt;
  return PrincipalAxes(world.features->second_moments());
}

class NaturalGradientState final : public State {
 public:
  NaturalGradientState(const LikelihoodProcess& process, const World& world,
                       const FisherTable& fisher)
      : process_(process),
        world_(world),
        fisher_(fisher),
        axes_(axes_of(world)),
        variances_(axes_ ? axes_->variances() : world.variances),
        weights_(process.target().start_weights(world).front()),
        inverse_(variances_.size()),
        axis_(variances_.size()) {
    if (axes_) weights_ = axes_->components_of(weights_);
  }

  void learn(const Example& given) override {
    const Vector turned = axes_ ? axes_->components_of(given.x) : Vector();
    Example example = given;
    if (axes_) example.x = turned;
    const double field = dot(weights_, example.x);
    const double q = dot(weights_, weights_, variances_);
    // A run that has blown up stays so until it is recorded.
    if (!(q <= kDivergenceThreshold)) return;
    const Evidence evidence = process_.model().at(process_.target().label(example), field);
    const double seen = process_.inputs().activity() * static_cast<double>(example.step);
    const Eigenvalues fisher = fisher_(std::sqrt(q));
    const Step step{example, evidence, seen * fisher.across,
                    q > 0 ? seen * (fisher.along - fisher.across) / q : 0};
    if (variances_.empty()) {
      learn_isotropic(step, field, q);
    } else {
      learn_anisotropic(step);
    }
  }

  void observe(std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    process_.report({world_, step, recorder, interruption},
                    axes_ ? axes_->vector_with(weights_) : weights_);
  }

  void archive(Archive& archive) override { archive(std::span(weights_).first(world_.size())); }

 private:
  /// K⁻¹ = D + rank_one·m mᵀ, where D = across·Σ + the prior's precision, and m = Σw.
  struct Step {
    const Example& example;
    Evidence evidence;
    double across;
    double rank_one;

    /// The update is input·D⁻¹x + axis·D⁻¹m.
    struct Coefficients {
      double input;
      double axis;
    };
    /// Sherman and Morrison's formula, from xᵀD⁻¹x, xᵀD⁻¹m and mᵀD⁻¹m.
    [[nodiscard]] Coefficients coefficients(double xx, double xm, double mm) const {
      const double share = rank_one * xm / (1 + rank_one * mm);
      const double gain = evidence.g1 / (1 - std::min(evidence.g2, 0.0) * (xx - share * xm));
      return {gain, -gain * share};
    }
  };

  void learn_isotropic(const Step& step, double field, double q) {
    const double inverse = 1 / (step.across + process_.prior_precision());
    const auto [input, axis] =
        step.coefficients(step.example.squared_length * inverse, field * inverse, q * inverse);
    scale_and_add(1 + axis * inverse, weights_, input * inverse, step.example.x);
  }

  void learn_anisotropic(const Step& step) {
    const std::span<const double> x = step.example.x;
    const double prior = process_.prior_precision();
    for (std::size_t i = 0; i < x.size(); ++i) {
      inverse_[i] = 1 / (step.across * variances_[i] + prior);
      axis_[i] = variances_[i] * weights_[i];
    }
    const auto [input, axis] = step.coefficients(dot(x, x, inverse_), dot(x, axis_, inverse_),
                                                 dot(axis_, axis_, inverse_));
    for (std::size_t i = 0; i < x.size(); ++i) {
      weights_[i] += inverse_[i] * (input * x[i] + axis * axis_[i]);
    }
  }

  const LikelihoodProcess& process_;
  const World& world_;
  const FisherTable& fisher_;
  std::optional<PrincipalAxes> axes_;
  const Vector& variances_;
  Vector weights_;  ///< along the axes, if there are any
  Vector inverse_;  ///< scratch for D⁻¹
  Vector axis_;     ///< scratch for m
};

class NaturalGradientProcess final : public LikelihoodProcess {
 public:
  explicit NaturalGradientProcess(Keys& keys)
      : LikelihoodProcess(keys, {CovarianceShape::none, Setting::Smoothness::required,
                                 "its step is written for the full engine alone"}),
        fisher_(model()) {
    if (setting().is_data || setting().clusters) {
      throw Refusal("learner",
                    "natural-gradient needs the Fisher matrix, which it knows only for inputs "
                    "around 0 with a given covariance",
                    "Use bayes or bayes-plugin, which estimate it from the examples.");
    }
  }

  [[nodiscard]] Cost cost(Engine engine, std::int64_t steps,
                          std::span<const Quantity> quantities) const override {
    Cost cost = LikelihoodProcess::cost(engine, steps, quantities);
    if (const FeatureLaw* law = inputs().features(); law == nullptr || law->is_normal())
      return cost;
    // It finds the features' axes once, and turns each input to them.
    const auto n = static_cast<double>(size());
    cost.step_vector_adds += n * n * (2 + 8 * n / static_cast<double>(steps + 1));
    cost.memory_bytes += Matrix::bytes(n, n);
    cost.measuring_bytes += 2 * Matrix::bytes(n, n);
    return cost;
  }

  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override {
    return std::make_unique<NaturalGradientState>(*this, world, fisher_);
  }

 private:
  FisherTable fisher_;
};

}  // namespace

void add_natural_gradient(Catalog& catalog) {
  catalog.add(
      LearnerEntry{"natural-gradient",
                   "gradient ascent with the inverse Fisher matrix over t as its learning rate",
                   {"classification", "regression"},
                   [](Keys& keys) { return std::make_unique<NaturalGradientProcess>(keys); }});
}

}  // namespace learnsweep
