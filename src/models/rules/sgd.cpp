// Stochastic gradient ascent: F = ∂ ln P(y|h)/∂h. Regression follows the squared error unless
// the model is typed, and on `axis` the weights are scaled back to length 1.
#include <algorithm>

#include "learnsweep/models/rule.hpp"
#include "models/likelihoods/formula_likelihood.hpp"
#include "models/rules/entries.hpp"
#include "models/rules/field_learner.hpp"
#include "models/rules/formula_rule.hpp"
#include "models/rules/linear_mean.hpp"

namespace learnsweep {
namespace {

struct DeltaRule {
  static constexpr bool kReadsResidual = true;
  static constexpr bool kIsTried = true;

  Pack operator()(const Pack& h, const Pack& y) const { return y - h; }
};

class LikelihoodGradient final : public FieldLearner {
 public:
  LikelihoodGradient(const Setting& setting, const RateSchedule& schedule)
      : model_(setting.model), schedule_(schedule), normalises_(setting.potential() != nullptr) {}

  [[nodiscard]] Traits traits() const override {
    return {.normalises = normalises_, .nanoseconds = std::min(model_->slope_nanoseconds(), 20.0)};
  }

  void respond(const Stimulus& stimulus, const Response& response) const override {
    static constexpr Lanes kNoVariance{};
    // g2 is not needed; it lands in `variance_rate`, which nothing reads for this learner.
    for (std::size_t first = 0; first < stimulus.count; first += kMaxLanes) {
      model_->slopes({std::min(kMaxLanes, stimulus.count - first), stimulus.label + first,
                      stimulus.field + first, &kNoVariance[0], response.force + first,
                      response.variance_rate + first});
    }
    const double rate = schedule_.rate(stimulus.alpha);
    for (std::size_t i = 0; i < stimulus.count; i += kPackSize) {
      store(response.force + i, rate * load(response.force + i));
    }
  }

  [[nodiscard]] double decay(double alpha) const override { return schedule_.shrinkage(alpha); }
  [[nodiscard]] double width(double /*variance*/) const override { return model_->width(); }

 private:
  std::shared_ptr<const Likelihood> model_;
  RateSchedule schedule_;
  bool normalises_;
};

std::unique_ptr<Process> build_gradient(Keys& keys) {
  Setting setting = Setting::read(keys, 1);
  const RateSchedule schedule = RateSchedule::read(keys);
  if (setting.kind == Setting::Kind::regression && !keys.is_set_to("model", "formula")) {
    auto learner = std::make_unique<RuleLearner<DeltaRule>>(DeltaRule(), schedule);
    if (keys.choice("task") == "linear") return make_linear_descent(setting, std::move(learner));
    return make_field_process(std::move(setting), std::move(learner));
  }
  setting.read_model(keys, Setting::Smoothness::required);
  if (const auto* typed = dynamic_cast<const FormulaLikelihood*>(setting.model.get())) {
    Expression slope = typed->expression();
    slope.root = slope.graph.derivative(slope.root, 0);
    return make_formula_process(setting, schedule, std::move(slope), "log_likelihood");
  }
  if (setting.potential() != nullptr && setting.start.limit.squared_length() == 0) {
    throw Refusal("q0", "sgd on axis keeps a unit vector, and cannot start from no direction",
                  "Leave q0 at 1.");
  }
  auto learner = std::make_unique<LikelihoodGradient>(setting, schedule);
  return make_field_process(std::move(setting), std::move(learner));
}

}  // namespace

void add_sgd(Catalog& catalog) {
  catalog.add(LearnerEntry{"sgd",
                           "F is the gradient of the log-likelihood",
                           {"classification", "axis"},
                           build_gradient});
  catalog.add(LearnerEntry{"sgd", "F = y - h", {"regression"}, build_gradient});
}

}  // namespace learnsweep
