#pragma once

#include <optional>
#include <vector>

#include "models/averages/field_setting.hpp"

namespace learnsweep {

/// The exact law, at finite N, of an input's components: b along the teacher, z in one direction
/// across it, and the rest. With an input covariance they are those of the whitened input.
class FieldLaw {
 public:
  /// Empty for inputs that are neither Gaussian, on the sphere, nor those of `axis`.
  static std::optional<FieldLaw> of(const FieldSetting& setting);

  /// Nodes for b that resolve structure as narrow as `width` at 0.
  [[nodiscard]] std::vector<Node> along(double width) const;
  /// Nodes for z, given b.
  [[nodiscard]] std::vector<Node> across(double b, const Feature& feature) const;
  /// E[z² | b]
  [[nodiscard]] double across_variance(double b) const;
  /// The rest's squared length given b and z, if that is fixed. Otherwise it is χ² with N − 2
  /// degrees of freedom.
  [[nodiscard]] std::optional<double> rest(double b, double z) const;

 private:
  FieldLaw(const FieldSetting& setting, bool sphere);

  double size_;
  bool sphere_;
  Potential::Mixture mixture_;
};

}  // namespace learnsweep
