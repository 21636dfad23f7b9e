#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "models/bounds/curvatures.hpp"
#include "models/core/curve_theory.hpp"
#include "models/targets/network.hpp"

namespace learnsweep {

/// The learning curve of a learner with a full covariance, for N → ∞. It is known where the
/// learner's belief is true.
class PosteriorCurve {
 public:
  enum class Kind : std::uint8_t { unknown, online, offline };

  /// `target` outlives it.
  PosteriorCurve(Kind kind, const Network& target, double prior_variance, bool forgets);

  [[nodiscard]] bool exists() const { return law_.has_value(); }
  /// For `Process::why_no_flow`.
  [[nodiscard]] const std::string& why_no_flow() const { return why_no_flow_; }
  [[nodiscard]] CurveTheory::Curve at(std::span<const double> alphas,
                                      const Interruption& interruption) const;
  /// The nominal time of that.
  [[nodiscard]] double seconds() const;

 private:
  Kind kind_;
  const Network& target_;
  std::optional<LabelLaw> law_;
  std::string why_no_flow_;
};

}  // namespace learnsweep
