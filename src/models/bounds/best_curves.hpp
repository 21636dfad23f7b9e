#pragma once

#include <functional>
#include <span>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "models/averages/field_setting.hpp"

namespace learnsweep {

/// The least generalisation errors for N → ∞, of any on-line rule and of any rule at all.
struct BestCurves {
  std::vector<double> online;
  std::vector<double> batch;
};

/// At the ascending `alphas`. Both curves begin with what the start `from` knows of the teacher.
BestCurves best_curves(const FieldSetting& setting, const Overlap& from,
                       std::span<const double> alphas, const Interruption& interruption);

/// The off-line curve from no knowledge, for any spectrum: the first solution of Λ = α I, where a
/// field has the variance `variance_at(Λ)`.
std::vector<double> offline_precisions(const FieldSetting& setting,
                                       const std::function<double(double)>& variance_at,
                                       std::span<const double> alphas,
                                       const Interruption& interruption);

}  // namespace learnsweep
