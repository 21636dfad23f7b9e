// Opper's equation (10): the Bayesian learner with a covariance (c/N) I.
#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/simd.hpp"
#include "models/averages/slope_table.hpp"
#include "models/likelihoods/entries.hpp"
#include "models/likelihoods/formula_likelihood.hpp"
#include "models/rules/entries.hpp"
#include "models/rules/field_learner.hpp"

namespace learnsweep {
namespace {

/// With n = |x|²/N and v = c n: w += (c/N) g1 x, c += c² g2 n/N.
class ScalarBayes final : public FieldLearner {
 public:
  ScalarBayes(std::shared_ptr<const Likelihood> model, double prior_variance,
              bool tabulates = false)
      : model_(std::move(model)), prior_variance_(prior_variance) {
    if (tabulates) table_.emplace(model_);
  }

  [[nodiscard]] Traits traits() const override {
    return {.variance = prior_variance_,
            .nanoseconds = table_ ? SlopeTable::kNanoseconds : model_->slope_nanoseconds(),
            .is_linear = model_->is_gaussian()};
  }

  void respond(const Stimulus& stimulus, const Response& response) const override {
    std::array<double, kMaxLanes> spread;
    for (std::size_t first = 0; first < stimulus.count; first += kMaxLanes) {
      const std::size_t count = std::min(kMaxLanes, stimulus.count - first);
      const double* variance = stimulus.variance + first;
      double* force = response.force + first;
      double* variance_rate = response.variance_rate + first;
      for (std::size_t i = 0; i < count; i += kPackSize) {
        store(&spread[i], load(variance + i) * load(stimulus.input_norm + first + i));
      }
      const SlopeArrays arrays{count, stimulus.label + first, stimulus.field + first, spread.data(),
                               force, variance_rate};
      table_ ? table_->slopes(arrays) : model_->slopes(arrays);
      for (std::size_t i = 0; i < count; i += kPackSize) {
        const Pack c = load(variance + i);
        store(force + i, c * load(force + i));
        store(variance_rate + i, c * load(&spread[i]) * load(variance_rate + i));
      }
    }
  }

  [[nodiscard]] double width(double variance) const override {
    return std::sqrt(variance + model_->width() * model_->width());
  }

  [[nodiscard]] std::unique_ptr<FieldLearner> with_model(
      const std::shared_ptr<const Likelihood>& model) const override {
    return std::make_unique<ScalarBayes>(model, prior_variance_);
  }

 private:
  std::shared_ptr<const Likelihood> model_;
  double prior_variance_;
  std::optional<SlopeTable> table_;
};

/// On `axis` the learner believes an overlap 1 − c: w += c g1 x/N and 1/c += g1²/N, with v = c.
class ScalarAxisBayes final : public FieldLearner {
 public:
  ScalarAxisBayes(std::shared_ptr<const Likelihood> potential, double believed_overlap)
      : potential_(std::move(potential)), believed_overlap_(believed_overlap) {}

  [[nodiscard]] Traits traits() const override {
    return {.variance = 1 - believed_overlap_,
            .normalises = true,
            .nanoseconds = potential_->slope_nanoseconds()};
  }

  void respond(const Stimulus& stimulus, const Response& response) const override {
    potential_->slopes({stimulus.count, stimulus.label, stimulus.field, stimulus.variance,
                        response.force, response.variance_rate});
    for (std::size_t i = 0; i < stimulus.count; i += kPackSize) {
      const Pack g1 = load(response.force + i);
      const Pack force = load(stimulus.variance + i) * g1;
      store(response.force + i, force);
      store(response.variance_rate + i,
            -force * force / (1.0 + force * g1 * stimulus.inverse_size));
    }
  }

  [[nodiscard]] double width(double /*variance*/) const override { return potential_->width(); }

 private:
  std::shared_ptr<const Likelihood> potential_;
  double believed_overlap_;
};

/// Whether the likelihood is smooth, and its averages are known to depend on two numbers besides a
/// class. That is never known of a program's own.
bool suits_slope_table(const Likelihood& likelihood) {
  const auto* typed = dynamic_cast<const FormulaLikelihood*>(&likelihood);
  const bool is_known = typed == nullptr
                            ? is_logistic(likelihood)
                            : typed->classifies() || sees_only_residual(typed->expression());
  return is_known && likelihood.width() > 1e-100 && likelihood.is_regular();
}

std::unique_ptr<Process> build_scalar_bayes(Keys& keys) {
  Setting setting = Setting::read(keys, 0);
  const double prior_variance = keys.number("prior_variance");
  setting.read_model(keys, Setting::Smoothness::any);
  setting.model_drift = setting.read_model_drift(keys);
  const bool tabulates = suits_slope_table(*setting.model);
  auto learner = std::make_unique<ScalarBayes>(setting.model, prior_variance, tabulates);
  return make_field_process(std::move(setting), std::move(learner));
}

std::unique_ptr<Process> build_scalar_axis_bayes(Keys& keys) {
  Setting setting = Setting::read(keys, 0);
  setting.read_model(keys, Setting::Smoothness::any);
  setting.model_drift = setting.read_model_drift(keys);
  const double q0 = keys.number("q0");
  if (q0 >= 1) {
    throw Refusal("q0",
                  "bayes-scalar on axis takes q0 as the overlap that it believes it has, "
                  "and at 1 or more it would never learn",
                  "Set q0 below 1, or leave it out.");
  }
  const double believed = std::max(q0, 1 / static_cast<double>(setting.size));
  if (q0 == 0) setting.start = {true, Overlaps::zero(1, 1), std::sqrt(believed)};
  auto learner = std::make_unique<ScalarAxisBayes>(setting.model, believed);
  return make_field_process(std::move(setting), std::move(learner));
}

}  // namespace

void add_bayes_scalar(Catalog& catalog) {
  const std::string summary = "Opper's Bayesian learner with one variance for all weights";
  catalog.add(LearnerEntry{"bayes-scalar",
                           summary,
                           {"classification", "regression"},
                           build_scalar_bayes,
                           LearnerEntry::Method::bayesian});
  catalog.add(LearnerEntry{
      "bayes-scalar", summary, {"axis"}, build_scalar_axis_bayes, LearnerEntry::Method::bayesian});
}

}  // namespace learnsweep
