#pragma once

#include <optional>

#include "formula/program.hpp"
#include "learnsweep/models/likelihood.hpp"
#include "models/catalog/formulas.hpp"

namespace learnsweep {

/// `model: formula`. It serves the student alone, and so need not be normalised. `at` and
/// `averaged` throw an UndefinedFormula where it is NaN.
class FormulaLikelihood final : public Likelihood {
 public:
  /// Reads `log_likelihood`.
  FormulaLikelihood(Keys& keys, bool classifies);

  /// Of the variables h and y.
  [[nodiscard]] const Expression& expression() const { return log_; }
  /// Whether its slope jumps somewhere, so that it has no second derivative.
  [[nodiscard]] bool has_corner() const { return has_corner_; }
  /// Whether it may bend elsewhere than at h = 0, or for real labels at h = y.
  [[nodiscard]] bool bends_off_centre() const;
  /// Whether it rules some ordinary labels out.
  [[nodiscard]] bool has_gaps() const { return has_gaps_; }

  [[nodiscard]] double log_density(double label, double field) const override;
  [[nodiscard]] bool classifies() const override { return classifies_; }
  [[nodiscard]] double width() const override { return width_; }
  [[nodiscard]] bool is_regular() const override { return is_regular_; }
  [[nodiscard]] std::vector<double> bends() const override { return bends_; }
  [[nodiscard]] std::vector<double> bends_for(double label) const override;
  [[nodiscard]] Evidence at(double label, double field) const override;
  [[nodiscard]] Evidence averaged(double label, double field, double variance) const override;
  void slopes(const SlopeArrays& arrays) const override;
  [[nodiscard]] std::vector<Node> outcomes(double field, double variance) const override;
  [[nodiscard]] double slope_nanoseconds() const override;

 private:
  [[nodiscard]] Evidence unchecked(double label, double field) const;
  /// The labels along which it is explored, from the field at which it is expected to bend.
  [[nodiscard]] std::vector<double> probes() const;
  void find_width();
  void find_bends();
  /// ln P at field + deviation·u, for a number of u that is a multiple of 8.
  void sample(double label, double field, double deviation, std::span<const double> u,
              std::span<double> logs) const;
  [[nodiscard]] std::optional<Evidence> by_hermite(double label, double field, double deviation,
                                                   std::size_t rule) const;
  [[nodiscard]] std::optional<Evidence> by_trapezoids(double label, double field,
                                                      double deviation) const;

  Expression log_;
  formula::Program value_;
  formula::Program with_slopes_;
  bool classifies_;
  double width_ = 1;
  bool is_regular_ = true;
  /// For real labels: whether it depends on more than y − h.
  bool has_moving_bends_ = false;
  bool has_corner_ = false;
  bool has_gaps_ = false;
  std::vector<double> bends_;
};

}  // namespace learnsweep
