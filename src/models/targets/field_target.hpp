#pragma once

#include "models/observables/opper_errors.hpp"
#include "models/targets/bent_error.hpp"
#include "models/targets/network.hpp"

namespace learnsweep {

inline Overlap only_overlap(const Overlaps& overlaps) {
  return {overlaps.along(0, 0), overlaps.across(0, 0)};
}

/// What is known where student and task each have one field: `eg` in closed form, Opper's errors
/// and the best curves.
class FieldTarget final : public Network {
 public:
  explicit FieldTarget(Setting given);

  [[nodiscard]] const Likelihood* labeller() const override { return setting().truth.get(); }

  [[nodiscard]] Overlaps measure(std::span<const Vector> weights,
                                 const World& world) const override;

  [[nodiscard]] bool provides(std::string_view quantity) const override;
  [[nodiscard]] Average generalisation_error(const RuleState& state) const override;
  [[nodiscard]] LaneError lane_error() const override;
  void observe(const Observation& observation, std::span<const Vector> weights,
               std::span<const double> covariance) const override;
  void observe_lane(const StreamKey& key, std::int64_t step, const Overlaps& overlaps,
                    std::optional<double> trace, const Recorder& recorder) const override;
  [[nodiscard]] double quantity_seconds(std::string_view name) const override;

  void predict(std::span<const std::int64_t> steps, std::span<const Recorder> recorders,
               const Interruption& interruption) const override;
  [[nodiscard]] double prediction_seconds() const override;
  [[nodiscard]] std::string theory_caveat() const override;

 private:
  [[nodiscard]] double normal_mean(const Expression& of, const Overlaps& overlaps) const override;
  [[nodiscard]] formula::MeanEffort normal_effort(const Expression& of) const override;
  /// For normal inputs, and on a regression for labels that scatter around the teacher's field.
  [[nodiscard]] double closed_error(const Overlap& overlap) const;
  /// Whether that is the error on the real inputs too.
  [[nodiscard]] bool has_closed_error() const;
  [[nodiscard]] FieldFunction error_of_fields() const;
  /// A best curve's error, for inputs of which some are an atom.
  [[nodiscard]] double with_atom(double error, bool has_learnt) const;

  std::optional<OpperErrors> errors_;            ///< empty without a teacher
  std::unique_ptr<const BentError> bent_error_;  ///< null unless the labels are bent
};

}  // namespace learnsweep
