#pragma once

#include <span>
#include <vector>

#include "learnsweep/models/field_learner.hpp"
#include "models/averages/field_nodes.hpp"

// A compiled rule cannot be searched for its kinks, as a formula is. These find out by trial
// whether a quadrature serves it.

namespace learnsweep {

/// A rule with these `kinks` in h, which may also have some where a real label is h or 0. A `shift`
/// gives the label's panels other ends besides.
FieldIntegrand with_label_panels(std::vector<double> kinks, double shift = 0);

struct RuleFit {
  bool needs_label_panels = false;
  double error = 0;  ///< of the averages, relative to their size
};

RuleFit fit_quadrature(const FieldSetting& setting, const FieldLearner& learner);

}  // namespace learnsweep
