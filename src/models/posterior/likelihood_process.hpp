#pragma once

#include "models/averages/evidence_time.hpp"
#include "models/posterior/forgetting.hpp"
#include "models/posterior/posterior_curve.hpp"
#include "models/targets/network.hpp"
#include "numerics/lazy.hpp"

namespace learnsweep {

/// What the learners with a likelihood and more state than one vector have in common. They run on
/// the full engine alone.
class LikelihoodProcess : public TargetProcess, public CurveTheory {
 public:
  struct Traits {
    CovarianceShape shape;
    Setting::Smoothness smoothness;
    std::string_view why_irreducible;
    bool has_prior = true;
    bool can_forget = false;
    PosteriorCurve::Kind curve = PosteriorCurve::Kind::unknown;
  };

  LikelihoodProcess(Keys& keys, const Traits& traits);

  [[nodiscard]] bool provides(std::string_view quantity) const final;
  [[nodiscard]] std::string why_irreducible() const final {
    return std::string(traits_.why_irreducible);
  }
  [[nodiscard]] bool is_equivariant() const final {
    return traits_.shape != CovarianceShape::diagonal;
  }
  [[nodiscard]] std::string why_no_flow() const final { return limit().why_no_flow(); }
  [[nodiscard]] bool has_curve() const final { return limit().exists(); }
  [[nodiscard]] Curve curve(std::span<const double> alphas,
                            const Interruption& interruption) const final {
    return limit().at(alphas, interruption);
  }
  [[nodiscard]] double prediction_seconds() const final {
    return TargetProcess::prediction_seconds() + limit().seconds();
  }
  [[nodiscard]] Cost cost(Engine engine, std::int64_t steps,
                          std::span<const Quantity> quantities) const override;

  [[nodiscard]] const Setting& setting() const {
    return static_cast<const Network&>(target()).setting();
  }
  [[nodiscard]] const Likelihood& model() const { return *setting().model; }
  /// N/prior_variance, the inverse of each weight's prior variance; 0 without a prior.
  [[nodiscard]] double prior_precision() const { return prior_precision_; }
  [[nodiscard]] const Forgetting& forgetting() const { return forgetting_; }

  /// For a learner with no covariance, or a diagonal one.
  void report(const Observation& observation, const Vector& weights,
              std::span<const double> diagonal = {}) const;
  void report(const Observation& observation, const Vector& weights,
              const Matrix& covariance) const;

 protected:
  [[nodiscard]] bool counts_every_example() const override {
    return traits_.shape != CovarianceShape::none;
  }

 private:
  [[nodiscard]] const PosteriorCurve& limit() const;

  Traits traits_;
  double prior_precision_;
  Forgetting forgetting_;
  Lazy<PosteriorCurve> limit_;
};

}  // namespace learnsweep
