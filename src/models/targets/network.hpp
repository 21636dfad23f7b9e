#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "models/core/target.hpp"
#include "models/targets/example_grid.hpp"
#include "models/targets/setting.hpp"

namespace learnsweep {

/// Any student on any task. The student answers Σ_k v_k g(h_k), and is judged against a Teacher's
/// noiseless label. It is shown that label plus noise·z, or one from a likelihood or a table.
/// Subclasses know more of their averages.
class Network : public Target {
 public:
  explicit Network(Setting setting);

  [[nodiscard]] const Setting& setting() const { return setting_; }
  [[nodiscard]] const UnitFunction& activation() const { return *setting_.student.activation; }
  [[nodiscard]] const Teacher& teacher() const { return *setting_.teacher; }
  [[nodiscard]] double noise() const { return setting_.noise; }
  [[nodiscard]] bool has_random_outputs() const {
    return setting_.student.outputs && setting_.student.outputs->depends_on(1);
  }
  /// Whether the labels come from a likelihood that is more than the teacher plus noise·z.
  [[nodiscard]] bool draws_labels() const {
    return setting_.truth && !setting_.truth->is_gaussian();
  }

  /// The error's terms: the students, with negative weights, and then the teacher's. Empty if the
  /// teacher has no such form.
  [[nodiscard]] std::optional<std::vector<Ridge>> ridges(const RuleState& state) const;
  /// The error rate if the task classifies, and otherwise ½ E(student − noiseless teacher)².
  [[nodiscard]] virtual Average generalisation_error(const RuleState& state) const;
  /// The error y − f, or with `slope` the product of that and g′.
  [[nodiscard]] Integrand error_as_integrand(bool with_slope) const;

  /// For the average over one example, unless it draws real labels. They are `grid_copies` times as
  /// many as the grid's points.
  [[nodiscard]] virtual Nodes nodes(const ExampleGrid& grid, const Overlaps& overlaps,
                                    double alpha) const;
  [[nodiscard]] virtual std::size_t grid_copies() const { return draws_labels() ? 2 : 1; }

  [[nodiscard]] NoiseNeeds noise_needs() const override;
  [[nodiscard]] double label(const Example& example) const override;
  void labels(const LaneExample& example, Lanes& labels) const override;
  void add_jumps(Timetable& timetable, double horizon) const final;
  [[nodiscard]] Start start() const final { return setting_.start; }
  [[nodiscard]] std::vector<double> start_outputs(const StreamKey* key) const final;
  [[nodiscard]] std::vector<std::string> order_names() const final;
  [[nodiscard]] bool provides(std::string_view quantity) const override;
  /// Past the divergence threshold it sets only an infinite "q".
  void report(const RuleState& state, const Recorder& recorder) const final;
  void observe(const Observation& observation, std::span<const Vector> weights,
               std::span<const double> covariance) const override;
  [[nodiscard]] double quantity_seconds(std::string_view name) const override;
  [[nodiscard]] std::string theory_caveat() const override;

  /// The variables are the fields of the M orthonormal teachers and of the K students, and then the
  /// label if a likelihood or a cluster gives it, and otherwise its noise z.
  [[nodiscard]] std::optional<formula::Id> example_value(const std::string& name,
                                                         const RuleState& state,
                                                         formula::Graph& graph) const final;

 protected:
  [[nodiscard]] double normal_mean(const Expression& of, const Overlaps& overlaps) const override;
  [[nodiscard]] formula::MeanEffort normal_effort(const Expression& of) const override;
  [[nodiscard]] FieldFunction as_function(const Expression& of) const final;
  [[nodiscard]] std::size_t label_variable() const { return shape().teachers + shape().students; }

  /// The fields of the teachers and the students around 0, and a last one that is standard normal.
  [[nodiscard]] static std::vector<formula::NormalField> normal_fields(const Overlaps& overlaps);

  /// A third level of quadrature would take a second for a curved boundary such as f = 0.
  static constexpr std::size_t kMostNestedFields = 2;

 private:
  static Shape shape_of(const Setting& setting);
  /// Without the label, where its chance is a formula: only then can a mean be sampled, as one over
  /// several units must be. Otherwise as it is.
  [[nodiscard]] Expression averaged_over_classes(const Expression& of) const;
  /// With b + noise·z in place of a Gaussian likelihood's label.
  [[nodiscard]] Expression in_normal_variables(const Expression& of) const;
  /// The student's answer, and the noiseless label, in the variables of `example_value`.
  [[nodiscard]] std::array<formula::Id, 2> answer_and_label(const RuleState& state,
                                                            formula::Graph& graph) const;
  [[nodiscard]] Expression squared_error(const RuleState& state) const;
  [[nodiscard]] double normal_error(const RuleState& state) const;
  [[nodiscard]] FieldFunction error_function(const RuleState& state) const;
  [[nodiscard]] Expression wrong_side(const RuleState& state) const;
  /// ±1 if the signs of the answer and the label are those of two fields, up to that; otherwise 0.
  [[nodiscard]] double orientation(const RuleState& state) const;
  [[nodiscard]] Average error_rate(const RuleState& state) const;
  [[nodiscard]] double time_of(std::int64_t step) const;
  void record_covariance(std::span<const double> covariance, std::span<double> matrix) const;
  [[nodiscard]] double answer(std::span<const double> fields,
                              std::span<const double> outputs) const final;

  Setting setting_;
  std::vector<double> fixed_outputs_;
  /// For `eg`, where the ridges do not give it.
  mutable std::once_flag grids_are_laid_;
  mutable std::vector<ExampleGrid> grids_;
};

/// The class that knows most about this setting, which must have read any model.
std::shared_ptr<const Network> make_target(Setting setting);
/// For `make_target`, on the task `mixture`.
std::shared_ptr<const Network> make_cluster_network(Setting setting);

}  // namespace learnsweep
