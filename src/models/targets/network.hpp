#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "models/core/target.hpp"
#include "models/targets/example_grid.hpp"
#include "models/targets/setting.hpp"
#include "models/targets/test_examples.hpp"

namespace learnsweep {

/// Any student on any task. The student answers as its StudentForm says, and is judged against a
/// Teacher's noiseless label. It is shown that label plus noise·z, or one from a likelihood or a
/// table. Subclasses know more of their averages.
class Network : public Target {
 public:
  explicit Network(Setting setting);

  [[nodiscard]] const Setting& setting() const { return setting_; }
  [[nodiscard]] const UnitFunction& activation() const { return *setting_.student.activation; }
  [[nodiscard]] const Teacher& teacher() const { return *setting_.teacher; }
  [[nodiscard]] double noise() const { return setting_.noise; }
  [[nodiscard]] static bool is_random(const std::optional<Expression>& scalar) {
    return scalar && scalar->depends_on(1);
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
  /// Those against which the student is judged.
  virtual void noiseless_labels(const LaneExample& example, Lanes& labels) const;
  /// The time of one label, on the reference machine.
  [[nodiscard]] virtual double label_nanoseconds() const { return teacher().nanoseconds(); }
  void add_jumps(Timetable& timetable, double horizon) const final;
  [[nodiscard]] const Start& start() const final { return setting_.start; }
  [[nodiscard]] Scalars start_scalars(const StreamKey* key) const final;
  [[nodiscard]] Overlaps measure(std::span<const Vector> weights,
                                 const World& world) const override;
  [[nodiscard]] std::vector<std::string> order_names() const final;
  [[nodiscard]] bool provides(std::string_view quantity) const override;
  /// Past the divergence threshold it sets only an infinite "q".
  void report(const RuleState& state, const Recorder& recorder) const final;
  void observe(const Observation& observation, std::span<const Vector> weights,
               std::span<const double> covariance) const override;
  [[nodiscard]] double quantity_seconds(std::string_view name) const override;
  [[nodiscard]] std::string theory_caveat() const override;

  /// The variables are the fields of the M orthonormal teachers and of the K students, and then the
  /// label if a likelihood or a cluster gives it, and otherwise its noise z. Where averages
  /// are sampled, only the first fields have names, and the label and the answer follow them.
  [[nodiscard]] std::optional<formula::Id> example_value(const std::string& name,
                                                         const RuleState& state,
                                                         formula::Graph& graph) const final;
  [[nodiscard]] Average mean(const Expression& of, const RuleState& state) const final;
  [[nodiscard]] formula::MeanEffort mean_effort(const Expression& of) const final;

 protected:
  [[nodiscard]] double stored_error_seconds(std::string_view name) const;
  /// For one output, and few units.
  [[nodiscard]] virtual Average error_rate(const RuleState& state) const;
  [[nodiscard]] double normal_mean(const Expression& of, const Overlaps& overlaps) const override;
  [[nodiscard]] formula::MeanEffort normal_effort(const Expression& of) const override;
  [[nodiscard]] FieldFunction as_function(const Expression& of) const final;
  [[nodiscard]] std::size_t named_teachers() const { return std::min(shape().teachers, kMaxUnits); }
  [[nodiscard]] std::size_t named_students() const { return std::min(shape().students, kMaxUnits); }
  [[nodiscard]] std::size_t label_variable() const { return named_teachers() + named_students(); }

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
  [[nodiscard]] double time_of(std::int64_t step) const;
  void record_covariance(std::span<const double> covariance, std::span<double> matrix) const;
  void record_scalars(const Scalars& scalars, const Recorder& recorder) const;
  /// Sets "eg_train", and without a teacher "eg", if the examples are stored.
  void record_stored_errors(const Observation& observation, std::span<const Vector> weights) const;

  // Where `Shape::is_sampled`.
  [[nodiscard]] Average sampled_error(const RuleState& state, bool is_rate) const;
  [[nodiscard]] double sampled_error_seconds(bool is_rate) const;
  [[nodiscard]] bool has_class_pairs() const;
  [[nodiscard]] TestFunction test_of_error(bool is_rate) const;
  [[nodiscard]] TestFunction test_of_mean(const Expression& of) const;

  Setting setting_;
  Scalars fixed_scalars_;  ///< those that do not start at random
  /// For `eg`, where the ridges do not give it.
  mutable std::once_flag grids_are_laid_;
  mutable std::vector<ExampleGrid> grids_;
};

/// The class that knows most about this setting, which must have read any model.
std::shared_ptr<const Network> make_target(Setting setting);
/// For `make_target`, on the tasks `mixture` and `argmax`.
std::shared_ptr<const Network> make_cluster_network(Setting setting);
std::shared_ptr<const Network> make_argmax_network(Setting setting);

}  // namespace learnsweep
