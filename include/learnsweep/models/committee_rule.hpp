#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "learnsweep/models/catalog.hpp"
#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

/// What the K units of a committee see of an example. A Pack holds several examples side by side.
struct CommitteeFields {
  std::span<const Pack> field;   ///< h_k
  std::span<const Pack> output;  ///< g(h_k)
  std::span<const Pack> slope;   ///< g′(h_k)
  Pack label;                    ///< y
};

/// The K forces in w_k += (η/N) F_k x. Threads share a rule, so it keeps no state.
class CommitteeRule {
 public:
  virtual ~CommitteeRule() = default;

  /// Each example's forces must depend on that example alone.
  virtual void forces(const CommitteeFields& in, std::span<Pack> force) const = 0;
  /// Whether they have no kink or step, given a smooth activation. The audit then has a flow,
  /// with which it tests the drift, unless the activation is `relu` or K + M > 6.
  [[nodiscard]] virtual bool smooth() const { return false; }
};

/// Reads the keys of the task, the units and of the learning rate, and then calls `make` for the
/// rule.
std::unique_ptr<Process> make_committee_process(
    Keys& keys, const std::function<std::unique_ptr<const CommitteeRule>()>& make);

/// Adds a learner for every task with labels. `Rule` may be constructed from `Keys&`, to read keys
/// of its own.
template <std::derived_from<CommitteeRule> Rule>
void add_committee_rule(Catalog& catalog, std::string name, std::string summary) {
  const auto build = [](Keys& keys) {
    return make_committee_process(keys, [&] {
      if constexpr (std::constructible_from<Rule, Keys&>) {
        return std::make_unique<Rule>(keys);
      } else {
        return std::make_unique<Rule>();
      }
    });
  };
  catalog.add(
      LearnerEntry{std::move(name), std::move(summary), {"classification", "regression"}, build});
}

}  // namespace learnsweep
