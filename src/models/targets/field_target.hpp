#pragma once

#include "learnsweep/models/field_setting.hpp"
#include "models/core/target.hpp"
#include "models/observables/opper_errors.hpp"
#include "models/targets/bent_error.hpp"

namespace learnsweep {

inline Overlap only_overlap(const Overlaps& overlaps) {
  return {overlaps.along(0, 0), overlaps.across(0, 0)};
}

/// One teacher and one student. Its start and its measurements need no matrices.
class FieldTarget final : public Target {
 public:
  /// `setting` must have read its model, if the learner has one.
  FieldTarget(const FieldSetting& setting, CovarianceShape covariance);

  [[nodiscard]] const FieldSetting& setting() const { return setting_; }

  [[nodiscard]] NoiseNeeds noise_needs() const override {
    return setting_.truth ? setting_.truth->noise_needs() : NoiseNeeds{};
  }
  [[nodiscard]] double label(const Example& example) const override {
    return setting_.label(example);
  }
  void labels(const LaneExample& example, Lanes& labels) const override {
    if (setting_.truth) setting_.truth->labels(example, labels);
  }
  [[nodiscard]] const Likelihood* labeller() const override { return setting_.truth.get(); }

  [[nodiscard]] Start start() const override;
  [[nodiscard]] std::vector<Vector> start_weights(const World& world) const override;
  [[nodiscard]] Overlaps start_overlaps(const StreamKey& key) const override;
  [[nodiscard]] Overlaps measure(std::span<const Vector> weights,
                                 const World& world) const override;

  [[nodiscard]] std::vector<std::string> order_names() const override;
  [[nodiscard]] bool provides(std::string_view quantity) const override;
  void report(const RuleState& state, const Recorder& recorder) const override;
  void observe(const Observation& observation, std::span<const Vector> weights,
               std::span<const double> covariance) const override;
  void observe_lane(const StreamKey& key, std::int64_t step, const Overlaps& overlaps,
                    std::optional<double> trace, const Recorder& recorder) const override;
  [[nodiscard]] double observation_seconds(Engine engine,
                                           std::span<const Quantity> quantities) const override;

  [[nodiscard]] std::optional<formula::Id> example_value(const std::string& name,
                                                         const RuleState& state,
                                                         formula::Graph& graph) const override;

  void predict(std::span<const std::int64_t> steps, std::span<const Recorder> recorders,
               const Interruption& interruption) const override;
  [[nodiscard]] double prediction_seconds() const override;
  [[nodiscard]] std::string theory_caveat() const override;
  [[nodiscard]] LaneError lane_error() const override;

 private:
  [[nodiscard]] double normal_mean(const Expression& of, const Overlaps& overlaps) const override;
  [[nodiscard]] formula::MeanEffort normal_effort(const Expression& of) const override;
  [[nodiscard]] FieldFunction as_function(const Expression& of) const override;
  [[nodiscard]] Average generalisation_error(const RuleState& state) const;
  [[nodiscard]] FieldFunction error_function() const;
  /// A best curve's error, for inputs of which some are an atom.
  [[nodiscard]] double with_atom(double error, bool has_learnt) const;
  [[nodiscard]] double answer(std::span<const double> fields,
                              std::span<const double> /*outputs*/) const override {
    return fields[0];
  }

  FieldSetting setting_;
  CovarianceShape covariance_;
  std::optional<OpperErrors> errors_;            ///< empty without a teacher
  std::unique_ptr<const BentError> bent_error_;  ///< null unless the labels are bent
};

}  // namespace learnsweep
