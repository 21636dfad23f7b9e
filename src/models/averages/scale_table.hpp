#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace learnsweep {

/// A component of Student's t is normal with the variance s = (ν − 2)/χ²_ν, its scale. This gives
/// the scale by the chance of a larger one, in 16 bins to the octave. Each holds its mean.
class ScaleTable {
 public:
  static constexpr double kLeastChance = 0x1p-62;

  /// It is computed once.
  static const ScaleTable& of(double dof);
  explicit ScaleTable(double dof);

  [[nodiscard]] double at(double chance) const {
    return means_[(std::bit_cast<std::uint64_t>(chance) -
                   std::bit_cast<std::uint64_t>(kLeastChance)) >>
                  kBinShift];
  }
  /// For any chance, however small.
  [[nodiscard]] double log_at(double log_chance) const;
  /// The mean of the scales whose chances lie between 2^(−octave − 1) and 2^(−octave).
  [[nodiscard]] double mean_in(int octave) const;

 private:
  static constexpr unsigned kBinShift = 48;
  static constexpr int kBins = 16;

  double dof_;
  double log_last_;  ///< of the scale at the table's end
  std::vector<double> means_;
};

}  // namespace learnsweep
