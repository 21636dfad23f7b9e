#pragma once

#include <span>
#include <vector>

#include "learnsweep/models/field_learner.hpp"

// A compiled rule cannot be searched for its kinks, as a formula is. These find out by trial
// whether a quadrature serves it.

namespace learnsweep {

/// As `FieldSetting::nodes`, but with panels for a real label, which also end at y = h.
std::vector<FieldNode> nodes_for_rough_rule(const FieldSetting& setting, const Overlap& overlap,
                                            double learner_width, std::vector<double> kinks);

struct RuleFit {
  bool needs_label_panels = false;
  double error = 0;  ///< of the averages, relative to their size
};

RuleFit fit_quadrature(const FieldSetting& setting, const FieldLearner& learner);

}  // namespace learnsweep
