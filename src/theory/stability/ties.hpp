#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace learnsweep::stability {

/// Groups of coordinates that a symmetry keeps equal or opposite, and those that it keeps at 0.
/// With one number for each group, neither rounding nor sampling can break that symmetry.
class Ties {
 public:
  /// Each coordinate by itself.
  static Ties none(std::size_t size);
  /// All that hold at this place, to rounding in these `units`.
  static Ties among(std::span<const double> at, std::span<const double> units);

  /// Splits the groups in which these values, such as rates, differ by more than the tolerances.
  /// Returns whether any did.
  bool loosen(std::span<const double> values, std::span<const double> tolerances);

  [[nodiscard]] std::size_t groups() const { return members_.size(); }
  [[nodiscard]] bool ties_any() const { return groups() < sign_.size(); }
  /// From a number for each group to one for each coordinate, and back by the mean.
  [[nodiscard]] std::vector<double> expanded(std::span<const double> reduced) const;
  [[nodiscard]] std::vector<double> reduced(std::span<const double> whole) const;
  /// The same for sizes, which have no sign.
  [[nodiscard]] std::vector<double> reduced_sizes(std::span<const double> sizes) const;

 private:
  explicit Ties(std::size_t size) : group_(size), sign_(size) {}

  std::vector<std::size_t> group_;
  std::vector<double> sign_;     ///< 0 for a coordinate that stays at 0
  std::vector<double> members_;  ///< how many each group has
};

}  // namespace learnsweep::stability
