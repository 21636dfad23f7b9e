#pragma once

#include <cstdint>
#include <vector>

#include "formula/partition.hpp"
#include "learnsweep/models/field_setting.hpp"
#include "models/catalog/formulas.hpp"

namespace learnsweep {

/// As `FieldSetting::nodes`, for a formula of h and y, whose kinks and jumps it finds by itself.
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
  enum class Method : std::uint8_t {
    along_field,     ///< labels are few, or the formula is a low polynomial in them
    along_residual,  ///< it depends on y − h alone
    in_the_plane,
  };
  static Method method_for(const FieldSetting& setting, const Expression& expression);

  /// Of the line from (h, y) in the direction (dh, dy).
  std::vector<double> edges(std::array<double, 2> from, std::array<double, 2> direction,
                            bool is_normal);
  std::vector<FieldNode> along_field(const Overlap& overlap);
  std::vector<FieldNode> along_residual(const Overlap& overlap);
  std::vector<FieldNode> in_the_plane(const Overlap& overlap);
  /// Given h, and the normal law of b.
  std::vector<FieldNode> over_labels(double field, double mean, double variance);
  void check_tails();
  void count_nodes(std::size_t count);

  FieldSetting setting_;
  Method method_;
  bool is_low_polynomial_;
  formula::Program program_;
  WorkBudget budget_;
  std::size_t node_count_ = 0;
  formula::Partitioner partitioner_;
  std::vector<double> values_;
  Result result_;
};

}  // namespace learnsweep
