#pragma once

#include <memory>

#include "learnsweep/models/field_learner.hpp"
#include "models/core/flow.hpp"
#include "models/rules/rough_rule.hpp"
#include "models/targets/field_target.hpp"
#include "numerics/lazy.hpp"

namespace learnsweep {

Nodes in_rows(std::span<const FieldNode> list);

/// A FieldLearner as a rule of the core.
class FieldRule final : public Rule {
 public:
  FieldRule(std::shared_ptr<const FieldTarget> target, std::unique_ptr<const FieldLearner> learner)
      : target_(std::move(target)), learner_(std::move(learner)) {}

  [[nodiscard]] Traits traits() const override;
  Update respond(const StepTime& time, Exchange& exchange) const override {
    return respond_with(*learner_, time, exchange);
  }
  [[nodiscard]] const FieldLearner* field_learner() const override { return learner_.get(); }
  [[nodiscard]] std::unique_ptr<Flow> flow(const RuleProcess& process) const override;
  [[nodiscard]] std::string why_no_flow() const override;
  [[nodiscard]] std::string flow_caveat() const override;
  [[nodiscard]] double flow_seconds() const override;

 private:
  [[nodiscard]] RuleFit fit() const;

  Lazy<RuleFit> fit_;
  std::shared_ptr<const FieldTarget> target_;
  std::unique_ptr<const FieldLearner> learner_;
};

}  // namespace learnsweep
