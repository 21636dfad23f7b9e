#pragma once

#include <cstddef>
#include <vector>

#include "learnsweep/models/examples.hpp"
#include "learnsweep/numerics/quadrature.hpp"

namespace learnsweep {

/// ln Z and its first two derivatives by the field h.
struct Evidence {
  double log = 0;
  double g1 = 0;
  double g2 = 0;
};

/// Padded arrays for `Likelihood::slopes`. Elements past `count` may be overwritten.
struct SlopeArrays {
  std::size_t count;
  const double* label;
  const double* field;
  const double* variance;
  double* g1;
  double* g2;
};

/// P(y|h): the distribution of a label, given one field. A new likelihood needs only `log_density`;
/// the other functions fall back on numerical derivatives and quadrature, and a closed form may
/// override any of them. The fallbacks take microseconds a call, so override `averaged` or `slopes`
/// first. The theory uses a table, except for real labels where P is no function of y − h.
class Likelihood {
 public:
  virtual ~Likelihood() = default;

  /// ln P(y|h), normalised over y.
  [[nodiscard]] virtual double log_density(double label, double field) const = 0;
  /// Whether y is ±1. Otherwise it is real, and lies within some tens of `width` of h.
  [[nodiscard]] virtual bool classifies() const { return true; }
  /// Roughly the distance in h over which P changes: the noise. 0 for a step.
  [[nodiscard]] virtual double width() const { return 1; }
  /// Whether P is a Gaussian in h, so that posteriors are Gaussian too.
  [[nodiscard]] virtual bool is_gaussian() const { return false; }
  /// Whether ln P is known to be concave in h, so that a posterior has only one peak.
  [[nodiscard]] virtual bool is_log_concave() const { return is_gaussian(); }

  /// Whether P is smooth, and bends only within a few widths of h = 0, or of h = y for real labels.
  /// Opper's asymptotes are computed only then.
  [[nodiscard]] virtual bool is_regular() const { return true; }
  /// Otherwise: the places of its kinks and other bends, in h or for real labels in y − h.
  [[nodiscard]] virtual std::vector<double> bends() const { return {}; }
  /// The fields h at which it bends for this label. By default they follow from `bends`.
  [[nodiscard]] virtual std::vector<double> bends_for(double label) const;

  /// With Z = P(y|h). Needs a positive width.
  [[nodiscard]] virtual Evidence at(double label, double field) const;
  /// With Z = ⟨P(y|h + √v u)⟩ over a standard normal u: the average in Opper's (4) and (5).
  [[nodiscard]] virtual Evidence averaged(double label, double field, double variance) const;
  /// g1 and g2 of `averaged`, for many arguments at once. A variance may be 0.
  virtual void slopes(const SlopeArrays& arrays) const;

  /// Draws a label.
  [[nodiscard]] virtual double label(double field, const LabelNoise& noise) const;
  /// The same for each lane, from the first teacher's field.
  virtual void labels(const LaneExample& example, Lanes& labels) const;
  [[nodiscard]] virtual NoiseNeeds noise_needs() const { return {.uniform = true}; }

  /// Whether `slopes` and `labels` give the very bits of `averaged` and `label`, and never throw.
  [[nodiscard]] virtual bool is_lanewise() const { return false; }

  /// Nodes for the average over y, when the field is normal with this mean and variance.
  [[nodiscard]] virtual std::vector<Node> outcomes(double field, double variance) const;

  /// The time of one element of `slopes` with a positive variance, on the reference machine.
  [[nodiscard]] virtual double slope_nanoseconds() const { return 3000; }
};

}  // namespace learnsweep
