#pragma once

#include <vector>

#include "models/averages/field_setting.hpp"
#include "models/bounds/field_law.hpp"
#include "numerics/chebyshev_table.hpp"

namespace learnsweep {

/// A matrix that is invariant under rotations about a vector.
struct Eigenvalues {
  double across = 0;  ///< N − 1 times
  double along = 0;
};

/// Where a student ends, and Opper's matrices there. All are NaN if no finite weights are best.
struct Information {
  double best_length = 1;  ///< w° = best_length·B
  Eigenvalues curvature;   ///< A, of equation (6)
  Eigenvalues scatter;     ///< B, before equation (7)
};

/// `setting.model` must be smooth.
Information information(const FieldSetting& setting, const FieldLaw& law);

/// The distance in h over which `likelihood` bends at h = 0; infinite for real labels, which
/// follow the field.
double bend_width(const FieldSetting& setting, const Likelihood& likelihood);

/// The nodes for b that resolve the teacher's likelihood, and the model's at this length of w.
std::vector<Node> teacher_nodes(const FieldSetting& setting, const FieldLaw& law, double length);

/// The labels of the teacher's field, with their probabilities, which are positive.
std::vector<Node> teacher_outcomes(const FieldSetting& setting, double field);

/// The Fisher matrix of a smooth likelihood with unit Gaussian inputs, by the length of w.
class FisherTable {
 public:
  /// `model` outlives it.
  explicit FisherTable(const Likelihood& model);
  [[nodiscard]] Eigenvalues operator()(double length) const;

 private:
  double width_;
  /// Logarithms, against ln(1 + length/width). They end as straight lines.
  SmoothTable<2> table_;
};

}  // namespace learnsweep
