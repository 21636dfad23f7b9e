#pragma once

#include <array>
#include <memory>

#include "learnsweep/models/likelihood.hpp"
#include "numerics/chebyshev_table.hpp"

namespace learnsweep {

/// `Likelihood::slopes` to about 10⁻⁸, for a learner that would otherwise need a quadrature at
/// every step. Its cells are small, so that short series serve. The likelihood must be smooth, and
/// for real labels depend on y − h alone.
/// The table can miss a feature that is far narrower than the likelihood's main bend.
class SlopeTable {
 public:
  /// The time of one element, on the reference machine.
  static constexpr double kNanoseconds = 25;

  explicit SlopeTable(std::shared_ptr<const Likelihood> exact);

  void slopes(const SlopeArrays& arrays) const;

 private:
  static constexpr std::size_t kVariances = 160;
  static constexpr std::size_t kDistances = 192;
  /// Each interval of the distance comes four times: for each label, and each of its own signs.
  using Table = ChebyshevTable<2, 4 * kDistances, 8, kVariances, 8>;

  [[nodiscard]] Table::Values exact_at(GridPlace x, GridPlace y) const;

  std::shared_ptr<const Likelihood> exact_;
  bool classifies_;
  double width_;
  std::array<double, kVariances> inverse_scales_{};
  Table table_;
};

}  // namespace learnsweep
