#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "learnsweep/models/keys.hpp"
#include "models/core/target.hpp"
#include "models/targets/example_grid.hpp"
#include "models/units/teacher.hpp"

namespace learnsweep {

/// The label is a Teacher's, plus noise·z, and the student answers Σ_k v_k g(h_k) with K units.
/// Subclasses take their labels from elsewhere.
class Network : public Target {
 public:
  /// With all the keys of its task.
  static std::shared_ptr<const Network> read(Keys& keys);
  /// Only orthonormal teachers like the student, and output weights of 1.
  static std::shared_ptr<const Network> read_committee(Keys& keys, double default_q0);

  [[nodiscard]] const UnitFunction& activation() const { return *parts_.activation; }
  [[nodiscard]] const Teacher& teacher() const { return parts_.teacher; }
  [[nodiscard]] double noise() const { return parts_.noise; }
  [[nodiscard]] bool has_random_outputs() const {
    return parts_.outputs && parts_.outputs->depends_on(1);
  }

  /// The error's terms: the students, with negative weights, and then the teacher's. Empty if the
  /// teacher has no such form.
  [[nodiscard]] std::optional<std::vector<Ridge>> ridges(const RuleState& state) const;
  /// ½ E(student − noiseless teacher)²
  [[nodiscard]] virtual Average generalisation_error(const RuleState& state) const;
  /// The error y − f, or with `slope` the product of that and g′.
  [[nodiscard]] Integrand error_as_integrand(bool with_slope) const;

  /// For the average over one example. They are `grid_copies` times as many as the grid's points.
  [[nodiscard]] virtual Nodes nodes(const ExampleGrid& grid, const Overlaps& overlaps,
                                    double alpha) const {
    return grid.nodes(overlaps, teacher(), noise(), alpha);
  }
  [[nodiscard]] virtual std::size_t grid_copies() const { return 1; }

  [[nodiscard]] NoiseNeeds noise_needs() const override { return {.normal = noise() > 0}; }
  [[nodiscard]] double label(const Example& example) const override;
  void labels(const LaneExample& example, Lanes& labels) const override;
  [[nodiscard]] Start start() const override { return start_; }
  [[nodiscard]] std::vector<double> start_outputs(const StreamKey* key) const override;
  [[nodiscard]] std::vector<std::string> order_names() const override;
  [[nodiscard]] bool provides(std::string_view quantity) const override;
  /// Past the divergence threshold it sets only an infinite "q".
  void report(const RuleState& state, const Recorder& recorder) const override;
  void observe(const Observation& observation, std::span<const Vector> weights,
               std::span<const double> /*covariance*/) const override {
    record_vectors(observation, weights);
    record_stored_errors(observation, weights);
  }
  [[nodiscard]] double observation_seconds(Engine engine,
                                           std::span<const Quantity> quantities) const override;
  [[nodiscard]] std::string theory_caveat() const override;

  [[nodiscard]] std::optional<formula::Id> example_value(const std::string& name,
                                                         const RuleState& state,
                                                         formula::Graph& graph) const override;

 protected:
  struct Parts {
    UnitFunction::Pointer activation;
    Teacher teacher;
    double noise;
    std::optional<Expression> outputs;  ///< of unit and z; empty for 1
    bool has_outputs = false;
    std::shared_ptr<const InputLaw> inputs;  ///< if the task has its own
    bool teaches = true;
    bool classifies = false;
    /// If the error is squared but the point classifies: the answer that parts the classes.
    std::optional<double> threshold;
  };

  [[nodiscard]] double normal_mean(const Expression& of, const Overlaps& overlaps) const override;
  [[nodiscard]] formula::MeanEffort normal_effort(const Expression& of) const override;
  [[nodiscard]] FieldFunction as_function(const Expression& of) const override;

  /// 0 for a loss that judges the answer by its sign.
  static std::optional<double> threshold_of_loss(const Keys& keys);
  /// Reads the student's keys.
  static Parts without_teacher(Keys& keys, std::size_t teachers);
  Network(Keys& keys, Parts parts, double default_q0);

  /// The fields of the teachers and the students around 0, and a last one that is standard normal.
  [[nodiscard]] static std::vector<formula::NormalField> normal_fields(const Overlaps& overlaps);
  /// The time of `generalisation_error`.
  [[nodiscard]] virtual double error_seconds() const;

  /// A third level of quadrature would take a second for a curved boundary such as f = 0.
  static constexpr std::size_t kMostNestedFields = 2;

 private:
  static void read_outputs(Keys& keys, Parts& parts);
  static Shape read_shape(Keys& keys, const Parts& parts);
  static Start read_start(Keys& keys, const Shape& shape, double default_q0);
  static std::optional<double> read_threshold(Keys& keys, const Teacher& teacher);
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
  [[nodiscard]] double error_rate_seconds() const;
  [[nodiscard]] double time_of(std::int64_t step) const;
  [[nodiscard]] double answer(std::span<const double> fields,
                              std::span<const double> outputs) const override;

  Parts parts_;
  Start start_;
  std::vector<double> fixed_outputs_;
  /// For `eg`, where the ridges do not give it.
  mutable std::once_flag grids_are_laid_;
  mutable std::vector<ExampleGrid> grids_;
};

/// The networks of the tasks `mixture` and `data`.
std::shared_ptr<const Network> read_cluster_network(Keys& keys);
std::shared_ptr<const Network> read_data_network(Keys& keys);

}  // namespace learnsweep
