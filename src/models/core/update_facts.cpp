#include "models/core/update_facts.hpp"

#include <cmath>

#include "models/core/process.hpp"

namespace learnsweep {

std::unique_ptr<Flow> grouped_flow(const Process& process) {
  const auto* rule = dynamic_cast<const RuleProcess*>(&process);
  if (rule == nullptr || !process.inputs().has_variances()) return process.flow();
  std::unique_ptr<Flow> flow = rule->RuleProcess::flow();
  return flow && flow->doubt(0, flow->start()).empty() ? std::move(flow) : process.flow();
}

bool has_true_drift(const Process& process) {
  return process.follows_flow() || dynamic_cast<const RuleProcess*>(&process) == nullptr ||
         process.why_no_flow().find(kLeftByChance) != std::string::npos;
}

double delay_of(const Process& process) {
  const auto* learner = dynamic_cast<const RuleProcess*>(&process);
  if (learner == nullptr) return 0;
  const Stepping& stepping = learner->stepping();
  const bool is_plain = stepping.batch == 1 && !stepping.optimiser && !stepping.averaging;
  return is_plain ? 0 : learner->linear_update().delay();
}

double gain_of(const Process& process) {
  const auto* learner = dynamic_cast<const RuleProcess*>(&process);
  const double gain = learner != nullptr ? std::abs(learner->linear_update().gain()) : 1;
  // One that cancels says nothing of the steps' size.
  return std::isfinite(gain) && gain > 1e-9 ? gain : 1;
}

std::string why_more_than_students(const Process& process) {
  const auto* learner = dynamic_cast<const RuleProcess*>(&process);
  if (learner == nullptr) return "";
  if (!learner->stepping().is_linear())
    return "its optimiser is not linear, so each weight matters by itself";
  if (learner->averages()) return "it keeps averaged weights too";
  const LinearUpdate& update = learner->linear_update();
  return update.is_steady() && update.forgets() && update.gain() > 0
             ? ""
             : "its optimiser does more than a larger or smaller rate would";
}

}  // namespace learnsweep
