#pragma once

#include "models/averages/field_setting.hpp"
#include "models/bounds/field_law.hpp"
#include "models/observables/variance_sample.hpp"

namespace learnsweep {

/// Opper's (9): the mean log-likelihood of a new example under w°, less that under a prediction.
/// On `axis` the likelihood is exp(−U) here, and the caller adds the normaliser.
struct EntropicError {
  const FieldSetting& setting;
  const FieldLaw& law;
  double best_length;

  /// For the prediction P(y|w), by quadrature over both fields.
  [[nodiscard]] double plugin(const Overlap& overlap) const;
  /// For the predictive distribution (2). The same quadrature takes v at its mean given the two
  /// fields. Only the remainder is sampled, which is of second order in v's fluctuation.
  [[nodiscard]] double predictive(const Overlap& overlap, const VarianceSample& sample) const;
};

}  // namespace learnsweep
