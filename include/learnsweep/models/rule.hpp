#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "learnsweep/models/catalog.hpp"
#include "learnsweep/models/field_learner.hpp"
#include "learnsweep/models/plane.hpp"
#include "learnsweep/models/schedule.hpp"
#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

/// F(h, y) in w += (η/N) F x, computed on whole registers. It may be constructed from `Keys&`, to
/// read keys of its own. For the theory's quadrature it may state in `width()` over what distance
/// it changes around h = 0, and in `kinks()` at which other fields it has a kink or a step.
/// Threads share a rule, so a call must not change it. Its constructor may throw a Refusal.
///
/// A Pack has arithmetic, comparisons, select, abs, min, max, sqrt, exp and tanh. For the fast
/// clamped_exp, normal_density and normal_cdf, include learnsweep/numerics/vector_math.hpp.
template <class Rule>
concept OneFieldRule = requires(const Rule& rule, const Pack& field, const Pack& label) {
  { rule(field, label) } -> std::convertible_to<Pack>;
};

/// A rule with a learning-rate schedule and weight decay.
template <OneFieldRule Rule>
class RuleLearner final : public FieldLearner {
 public:
  RuleLearner(Rule rule, const RateSchedule& schedule)
      : rule_(std::move(rule)), schedule_(schedule) {}

  [[nodiscard]] Traits traits() const override {
    Traits traits;
    if (schedule_.decay != 0 && schedule_.decay != 1) traits.nanoseconds += 0.7;  // a power
    if constexpr (requires { Rule::kReadsResidual; }) traits.reads_residual = Rule::kReadsResidual;
    if constexpr (requires { Rule::kIsLinear; }) traits.is_linear = Rule::kIsLinear;
    traits.is_tried = requires {
      Rule::kIsTried;
    };
    return traits;
  }

  [[nodiscard]] bool is_compiled_in() const override { return true; }
  [[nodiscard]] std::size_t follow(const Stretch& stretch) const override {
    return follow_stretch(rule_, schedule_, stretch);
  }

  void respond(const Stimulus& stimulus, const Response& response) const override {
    const Pack rate(schedule_.rate(stimulus.alpha));
    // Copies, since the compiler must assume that a vector store could change the originals.
    const Stimulus in = stimulus;
    double* const force = response.force;
    for_each_pack(in.count, [&](std::size_t i) {
      store(force + i, rate * rule_(load(in.field + i), load(in.label + i)));
    });
  }

  [[nodiscard]] double decay(double alpha) const override { return schedule_.shrinkage(alpha); }

  [[nodiscard]] double width(double /*variance*/) const override {
    if constexpr (requires { rule_.width(); }) return rule_.width();
    return 0;
  }

  [[nodiscard]] std::vector<double> kinks() const override {
    if constexpr (requires { rule_.kinks(); }) return rule_.kinks();
    return {};
  }

 private:
  Rule rule_;
  RateSchedule schedule_;
};

/// Adds a learner that follows `Rule`, with the usual keys for the rate and the start. The kinds
/// are "classification", "regression" or both. With real labels, the theory allows for a kink or a
/// step at y = h and at y = 0, and is withheld if a step elsewhere spoils its quadrature.
template <OneFieldRule Rule>
void add_rule(Catalog& catalog, std::string name, std::string summary,
              std::vector<std::string> task_kinds = {"classification"}) {
  const auto build = [](Keys& keys) {
    return make_field_process(keys, [&](const auto& /*model*/) {
      const RateSchedule schedule = RateSchedule::read(keys);
      if constexpr (std::constructible_from<Rule, Keys&>) {
        return std::make_unique<RuleLearner<Rule>>(Rule(keys), schedule);
      } else {
        return std::make_unique<RuleLearner<Rule>>(Rule(), schedule);
      }
    });
  };
  catalog.add(LearnerEntry{std::move(name), std::move(summary), std::move(task_kinds), build});
}

}  // namespace learnsweep
