#pragma once

#include <memory>

#include "learnsweep/models/likelihood.hpp"

namespace learnsweep {

/// `Likelihood::slopes` from polynomials in the field and the variance, to about 10⁻⁸, for a
/// learner that would otherwise need a quadrature at every step. Threads share it. It grows as it
/// is used, and no value depends on what was asked before.
class SlopeTable {
 public:
  /// The time of one element, on the reference machine.
  static constexpr double kNanoseconds = 25;

  /// Whether the likelihood is smooth, and its averages are known to depend on two numbers besides
  /// a class. A program's own never is, and so keeps its bits.
  static bool suits(const Likelihood& likelihood);

  explicit SlopeTable(std::shared_ptr<const Likelihood> exact);
  ~SlopeTable();

  void slopes(const SlopeArrays& arrays) const;

 private:
  struct Cell;
  struct Band;
  struct Bands;

  [[nodiscard]] const Cell* cell_at(std::size_t band, std::size_t side, std::size_t slot) const;

  std::shared_ptr<const Likelihood> exact_;
  bool classifies_;
  double width_;
  std::unique_ptr<Bands> bands_;
};

}  // namespace learnsweep
