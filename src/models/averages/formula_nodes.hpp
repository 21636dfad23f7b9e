#pragma once

#include <vector>

#include "formula/partition.hpp"
#include "models/averages/field_nodes.hpp"
#include "models/catalog/formulas.hpp"

namespace learnsweep {

/// Finds the kinks and jumps of a formula of h and y, and asks `field_nodes` for nodes to suit it.
/// One thread uses it at a time.
class FormulaNodes {
 public:
  /// The numbers of the formula's variables. Any further ones are the same for all nodes.
  static constexpr std::size_t kField = 0;
  static constexpr std::size_t kLabel = 1;

  FormulaNodes(FieldSetting setting, const Expression& expression, std::size_t variables);

  struct Result {
    std::vector<FieldNode> nodes;
    /// As in formula::Partition. Infinite if the average would take too much work or memory.
    double error = 0;
    double fourth_power_error = 0;
  };
  /// `values` has an entry for each variable.
  Result at(const Overlap& overlap, std::span<const double> values);
  /// The formula at nodes that `at` has just given.
  [[nodiscard]] std::vector<double> values_at(std::span<const FieldNode> nodes) const;

  /// The time of `at`, and of one pass over its nodes, on the reference machine.
  static double seconds(const FieldSetting& setting, const Expression& expression);

 private:
  using Layout = FieldIntegrand::Layout;
  static Layout layout_for(const FieldSetting& setting, const Expression& expression);

  std::vector<double> edges(const FieldIntegrand::Line& line);
  std::vector<double> kinks_in_field(const Overlap& overlap);
  std::vector<double> kinks_in_residual(const Overlap& overlap);
  FieldIntegrand integrand_at(const Overlap& overlap);
  void check_tails();
  void count_nodes(std::size_t count);

  FieldSetting setting_;
  Layout layout_;
  bool is_low_polynomial_;
  formula::Program program_;
  WorkBudget budget_;
  std::size_t node_count_ = 0;
  formula::Partitioner partitioner_;
  std::vector<double> values_;
  Result result_;
};

}  // namespace learnsweep
