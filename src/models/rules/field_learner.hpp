#pragma once

#include <memory>

#include "learnsweep/models/field_learner.hpp"
#include "models/core/flow.hpp"
#include "models/rules/network_theory.hpp"
#include "models/rules/rough_rule.hpp"
#include "models/targets/field_target.hpp"
#include "numerics/lazy.hpp"

namespace learnsweep {

Nodes in_rows(std::span<const FieldNode> list);

/// `setting` must have read its model, if the learner has one.
std::unique_ptr<Process> make_field_process(Setting setting,
                                            std::unique_ptr<const FieldLearner> learner);

/// A FieldLearner as a rule of the core.
class FieldRule final : public Rule {
 public:
  FieldRule(std::shared_ptr<const Network> target, std::unique_ptr<const FieldLearner> learner);

  [[nodiscard]] Traits traits() const override;
  Update respond(const StepTime& time, Exchange& exchange) const override;
  [[nodiscard]] const FieldLearner* field_learner() const override {
    return forgets() ? nullptr : learner_.get();
  }
  [[nodiscard]] std::unique_ptr<Flow> flow(const RuleProcess& process) const override;
  [[nodiscard]] std::string why_no_flow() const override;
  [[nodiscard]] std::string flow_caveat() const override;

 private:
  [[nodiscard]] bool forgets() const { return lost_ > 0; }
  [[nodiscard]] RuleFit fit() const;
  /// For a teacher with units, whose averages are taken over a grid.
  [[nodiscard]] NetworkForces forces() const;

  Lazy<RuleFit> fit_;
  std::shared_ptr<const Network> target_;
  std::unique_ptr<const FieldLearner> learner_;
  double lost_;  ///< the share of w that is forgotten after each example
  double prior_variance_;
};

}  // namespace learnsweep
