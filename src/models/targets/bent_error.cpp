#include "models/targets/bent_error.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "learnsweep/models/process.hpp"
#include "models/likelihoods/formula_likelihood.hpp"
#include "numerics/adaptive.hpp"
#include "numerics/chebyshev_table.hpp"

namespace learnsweep {

/// E[y | field], or the field itself without a likelihood.
class BentError::MeanLabel {
 public:
  explicit MeanLabel(std::shared_ptr<const Likelihood> likelihood)
      : likelihood_(std::move(likelihood)), table_([this](double size) {
          return std::array{integral(-size), integral(size)};
        }) {}

  double operator()(double field) const {
    if (!likelihood_) return field;
    return std::abs(field) < kTabulated ? table_(std::abs(field))[field < 0 ? 0 : 1]
                                        : integral(field);
  }

 private:
  static constexpr double kTabulated = 15;

  /// On even panels, since the labels may lie far from the field, where the likelihood's own nodes
  /// are sparse.
  [[nodiscard]] double integral(double field) const {
    const double reach = 64 * likelihood_->width() + 4 * std::abs(field);
    // The first nodes lie about a width apart, so that they cannot miss the peak.
    const double wanted = reach / (8 * likelihood_->width());
    const int panels = wanted < 8192 ? std::max(static_cast<int>(wanted), 64) : 8192;
    const double length = 2 * reach / panels;
    AdaptiveIntegral<2> integral;
    for (int n = 0; n < panels; ++n)
      integral.cover(field - reach + n * length, field - reach + (n + 1) * length);
    const auto [mass, moment] = integral.integrate(
        [&](double label) { return std::exp(likelihood_->log_density(label, field)); },
        [](double label) {
          return std::array{1.0, label};
        },
        {.tolerance = 1e-9, .judged = 1, .scale = 0, .most_halvings = 1000});
    return moment / mass;
  }

  std::shared_ptr<const Likelihood> likelihood_;
  SmoothTable<2> table_;  ///< by the size of the field, which is negative and then positive
};

BentError::BentError(const FieldSetting& setting)
    : label_(std::make_shared<MeanLabel>(setting.truth)), answer_(label_) {
  if (setting.model == setting.truth) return;
  // A typed likelihood need not be normalised, or have a mean.
  const bool is_typed = dynamic_cast<const FormulaLikelihood*>(setting.model.get()) != nullptr;
  answer_ = std::make_shared<MeanLabel>(is_typed ? nullptr : setting.model);
}

BentError::~BentError() = default;

double BentError::normal_mean(const Overlap& overlap) const {
  const MeanLabel& label = *label_;
  const MeanLabel& answer = *answer_;
  const auto [r, p] = overlap;
  if (!(overlap.q() <= kDivergenceThreshold)) return NAN;
  const auto over = [](double at, const auto& function) {
    const Feature bend{std::isfinite(at) ? at : 0, 0};
    const AdaptiveMean result = adaptive_normal_mean(
        {&bend, 1},
        [&](double z) {
          const double value = function(z);
          return Slice{value, value + 1e-16};
        },
        1);
    return result.error < 1e-3 ? result.mean[0] : NAN;
  };
  return over(0, [&, r = r, p = p](double b) {
    const double noiseless = label(b);
    return over(-r * b / p,
                [&](double z) { return std::pow(answer(r * b + p * z) - noiseless, 2) / 2; });
  });
}

FieldFunction BentError::as_function() const {
  const auto values = [this](const LaneExample& example, Lanes& errors) {
    const MeanLabel& label = *label_;
    const MeanLabel& answer = *answer_;
    for (std::size_t i = 0; i < example.lanes; ++i)
      errors[i] = std::pow(answer(example.along[1][i]) - label(example.along[0][i]), 2) / 2;
  };
  return {.values = values, .nanoseconds = 50};
}

}  // namespace learnsweep
