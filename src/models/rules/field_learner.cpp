#include "models/rules/field_learner.hpp"

#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/simd.hpp"
#include "models/averages/evidence_table.hpp"
#include "models/averages/evidence_time.hpp"
#include "models/core/update_facts.hpp"
#include "models/likelihoods/formula_likelihood.hpp"

namespace learnsweep {
namespace {

constexpr double kLargestFitError = 1e-3;

/// Edges that close in on each bend of a likelihood, which a learner has rounded off over `blur`.
std::vector<double> edges_around(std::span<const double> bends, double blur, double reach) {
  std::vector<double> edges(bends.begin(), bends.end());
  for (double distance = std::max(blur, 1e-6 * reach); distance < reach; distance *= 2) {
    for (const double bend : bends) edges.insert(edges.end(), {bend - distance, bend + distance});
  }
  return edges;
}

bool is_typed(const FieldSetting& setting) {
  return dynamic_cast<const FormulaLikelihood*>(setting.model.get()) != nullptr;
}

double average_seconds(const FieldSetting& setting, const FieldLearner& learner, bool by_residual) {
  const double node = 1e-9 * (15 + learner.traits().nanoseconds);
  if (!setting.truth) return 60 * node;
  const double evidence = evidence_seconds(*setting.truth, true);
  if (setting.kind != FieldSetting::Kind::regression) return 100 * (evidence + 2 * node);
  const auto labels = static_cast<double>(setting.truth->outcomes(0, 0).size());
  if (by_residual) return std::max(labels, 100.0) * (evidence + 2 * node);
  return labels * (60 * node + (is_additive(*setting.truth) ? 2 : 120) * evidence);
}

}  // namespace

Nodes in_rows(std::span<const FieldNode> list) {
  Nodes nodes(list.size(), 1, 1);
  for (std::size_t i = 0; i < list.size(); ++i) {
    nodes.weight[i] = list[i].weight;
    nodes.label[i] = list[i].label;
    nodes.teacher_spread[i] = std::sqrt(std::max(list[i].teacher_variance, 0.0));
    nodes.field(i, 0) = list[i].field;
    nodes.teacher(i, 0) = list[i].teacher_mean;
  }
  return nodes;
}

std::unique_ptr<Process> make_field_process(Setting setting,
                                            std::unique_ptr<const FieldLearner> learner) {
  const FieldLearner::Traits traits = learner->traits();
  if (traits.variance) setting.student.covariance = CovarianceShape::scalar;
  const auto target = make_target(std::move(setting));
  if (traits.normalises && !target->shape().one_field) {
    throw Refusal("learner", "a learner that normalises itself needs one teacher of length 1",
                  "Use another task, or a rule with a constraint.");
  }
  return std::make_unique<RuleProcess>(target,
                                       std::make_unique<FieldRule>(target, std::move(learner)));
}

std::unique_ptr<Process> make_field_process(Keys& keys, const FieldLearnerMaker& make,
                                            const FieldOptions& options) {
  using enum Setting::Smoothness;
  Setting setting = Setting::read(keys, options.default_q0);
  if (options.has_model) setting.read_model(keys, options.needs_slope ? required : any);
  auto learner = make(setting.model);
  return make_field_process(std::move(setting), std::move(learner));
}

FieldRule::FieldRule(std::shared_ptr<const Network> target,
                     std::unique_ptr<const FieldLearner> learner)
    : target_(std::move(target)),
      learner_(std::move(learner)),
      lost_(-std::expm1(-target_->setting().model_drift /
                        static_cast<double>(target_->setting().size))),
      prior_variance_(FieldRule::traits().prior_variance()) {}

Update FieldRule::respond(const StepTime& time, Exchange& exchange) const {
  const Update update = respond_with(*learner_, time, exchange);
  if (!forgets() || time.in_flow) return update;
  const double kept = 1 - lost_;
  const double relaxation = time.size * lost_ * (1 + kept);
  for_each_pack(exchange.count, [&](std::size_t i) {
    const Pack gap = prior_variance_ - load(&exchange.variance[i]);
    double* const rate = &exchange.variance_rate[i];
    store(rate, kept * kept * load(rate) + relaxation * gap);
  });
  return {kept * update.scale, lost_ + kept * update.shrinkage};
}

Rule::Traits FieldRule::traits() const {
  const FieldLearner::Traits own = learner_->traits();
  return {.variance = own.variance,
          .normalises = own.normalises,
          .reads_length = own.reads_length,
          .has_fluctuations = true,
          .nanoseconds = own.nanoseconds,
          .typed_key = is_typed(target_->setting())             ? "log_likelihood"
                       : target_->setting().has_typed_teacher() ? "the teacher"
                                                                : "",
          .forgetting = target_->setting().model_drift};
}

// A compiled rule is taken to grow no faster than the error, and may have any kinks.
NetworkForces FieldRule::forces() const {
  Integrand force = target_->error_as_integrand(false);
  if (!learner_->traits().is_linear) {
    force.degree = formula::Graph::kNoPolynomial;
    force.is_smooth = false;
  }
  return {.force = force, .nanoseconds = learner_->traits().nanoseconds};
}

std::unique_ptr<Flow> FieldRule::flow(const RuleProcess& process) const {
  if (!target_->setting().has_field_theory()) return network_flow(process, *target_, forces());
  // Tables take the place of expensive likelihoods.
  const FieldSetting& exact = target_->setting();
  FieldSetting setting = exact;
  setting.truth = tabulated(exact.truth);
  setting.model = exact.model == exact.truth ? setting.truth : tabulated(exact.model);
  std::shared_ptr<const FieldRule> substitute;
  if (auto own = exact.model ? learner_->with_model(setting.model) : nullptr)
    substitute = std::make_shared<FieldRule>(target_, std::move(own));
  const bool has_costly_labels = setting.truth != exact.truth || setting.model != exact.model;
  const bool by_residual = exact.truth && is_additive(*exact.truth) &&
                           ((has_costly_labels && learner_->traits().reads_residual) ||
                            (substitute && is_additive(*exact.model) &&
                             (has_costly_labels || !exact.model->is_gaussian())));
  const FieldLearner& learner = substitute ? *substitute->learner_ : *learner_;
  const std::vector<double> bends = exact.model ? exact.model->bends() : std::vector<double>();
  const auto nodes = [setting, by_residual, bends, &learner, this](double /*alpha*/,
                                                                   const RuleState& state) {
    const Overlap overlap = only_overlap(state.overlaps);
    FieldIntegrand integrand{.width = learner.width(state.variance)};
    if (!bends.empty())
      integrand.kinks =
          edges_around(bends, std::sqrt(state.variance), 3 * std::sqrt(1 + overlap.q()));
    if (by_residual) {
      integrand.layout = FieldIntegrand::Layout::along_residual;
    } else {
      for (const double kink : learner.kinks()) integrand.kinks.push_back(kink);
      const auto [is_rough, error] = fit();
      if (error > kLargestFitError) return in_rows(std::array{FieldNode{NAN, 0, 0, 0, 0}});
      if (is_rough) integrand = with_label_panels(integrand.kinks);
    }
    return in_rows(field_nodes(setting, overlap, integrand).nodes);
  };
  return flow_by_quadrature(process, {nodes, average_seconds(setting, learner, by_residual),
                                      substitute, setting.kind == FieldSetting::Kind::regression});
}

RuleFit FieldRule::fit() const {
  const FieldSetting& setting = target_->setting();
  // A learner with a model has the kinks of its likelihood.
  if (learner_->traits().is_tried || setting.model || !setting.truth) return {};
  return fit_.get([&] {
    FieldSetting fast = setting;
    fast.truth = tabulated(setting.truth);
    return fit_quadrature(fast, *learner_);
  });
}

// Only solving the flow tries the rule out, so that reading a sweep never runs a user's code.
std::string FieldRule::flow_caveat() const {
  const double error = fit_.known().value_or(RuleFit()).error;
  if (error > kLargestFitError)
    return "The rule has steps that it does not declare. List them in kinks(), or type it as a "
           "formula.";
  return error > 1e-5 ? "The rule has kinks that it does not declare, so its theory is good only "
                        "to about 0.3%."
                      : "";
}

std::string FieldRule::why_no_flow() const {
  const Setting& setting = target_->setting();
  // A noise-free belief jumps to agree with a tiny input that it gets wrong; the flow ignores
  // those.
  const double r0 = setting.start.limit.along(0, 0);
  const bool certain = learner_->traits().variance && setting.model && setting.model->width() == 0;
  // It gets them wrong, or nearly, until r is well above 1/√N.
  const bool starts_unsure = r0 * std::sqrt(static_cast<double>(setting.size)) < 4;
  if (certain && setting.inputs->has_tiny_inputs() && (starts_unsure || !setting.realizable))
    return "one tiny input can move a learner far if its model has no noise";
  if (is_typed(setting) && !setting.model->classifies() && !is_additive(*setting.model))
    return "for real labels it needs a log_likelihood that depends on y - h alone";
  const auto* typed = dynamic_cast<const FormulaLikelihood*>(setting.model.get());
  if (typed != nullptr && !typed->classifies() && typed->has_gaps())
    return "log_likelihood rules some real labels out, and one of those can move a learner far";
  const Potential* potential = setting.potential();
  if (potential != nullptr && potential->even() && r0 == 0) {
    return "with an even potential, r = 0 is an unstable fixed point, " +
           std::string(kLeftByChance);
  }
  return setting.has_field_theory() ? "" : why_no_averages(*target_, forces());
}

}  // namespace learnsweep
