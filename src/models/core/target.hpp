#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formula/gaussian_mean.hpp"
#include "learnsweep/models/process.hpp"
#include "models/averages/real_inputs.hpp"
#include "models/catalog/formulas.hpp"
#include "models/core/rule.hpp"
#include "models/core/start.hpp"

namespace learnsweep {

class Likelihood;
struct Timetable;

inline constexpr const char* kDataHaveNoLaw = "data have no known distribution and no teacher";
inline constexpr const char* kDriftEndsAsymptotes =
    "The off-line curve and the asymptotes in 1/t need a fixed teacher.";

inline constexpr std::array<std::string_view, 3> kOutputVariables{"unit", "z", "class"};

/// The numbers that a network keeps beside its vectors.
struct Scalars {
  std::vector<double> outputs;  ///< v, for each class in turn; empty means 1
  std::vector<double> biases;   ///< empty means 0

  [[nodiscard]] double output(std::size_t n) const { return outputs.empty() ? 1 : outputs[n]; }
  [[nodiscard]] double bias(std::size_t k) const { return biases.empty() ? 0 : biases[k]; }
};

/// What a rule's state comes down to. Its order parameters are Q, R, and c or the scalars that
/// learn.
struct RuleState {
  Overlaps overlaps;
  double variance = 0;
  Scalars scalars;
  double alpha = 0;
  /// From `Target::inputs_of`. Without it, averages are those of the limit of large N.
  std::shared_ptr<const RealInputs> inputs;
  /// A rule on the full engine gives these too. They last until its next step.
  const World* world = nullptr;
  std::span<const Vector> weights;
  Interruption interruption;
};

void record_average(const Recorder& recorder, std::string_view name, const Average& average);

/// One recording on the full engine.
struct Observation {
  const World& world;
  std::int64_t step;
  const Recorder& recorder;
  const Interruption& interruption;
  Scalars scalars;
};

/// All of a point but its learner: how M teachers make the label, where K students start, and how
/// they are judged. Threads share it, so it never changes.
class Target {
 public:
  struct Shape {
    std::uint64_t size;
    std::shared_ptr<const InputLaw> inputs;
    std::size_t students = 1;
    std::size_t teachers = 1;
    /// Whether the student is one field, and has one teacher of length 1. The engines then take
    /// their tuned paths.
    bool one_field = false;
    /// False if the teachers are only there for the engines, and R means nothing.
    bool teaches = true;
    /// If the user's teachers are not orthonormal: their coordinates along those that the engines
    /// follow, in the rows of a lower triangle.
    std::optional<Matrix> basis;
    /// Whether the output weights are part of the results.
    bool has_outputs = false;
    /// Whether the labels are ±1, so that an error is a rate.
    bool classifies = false;
    /// False if "eg" is sampled in a way that leaves it no derivative.
    bool has_smooth_error = true;
    /// Whether the labels' law changes with time.
    bool labels_change = false;
    double teacher_drift = 0;
    bool has_biases = false;
    std::size_t classes = 0;  ///< if the student has an output for each
    /// Whether it has more units than the reduced engine and the flows can follow, or than N has
    /// room for. Its overlaps need not have a triangular L.
    bool is_wide = false;
    /// Whether `labels` gives the very bits of `label`, also without a `labeller`.
    bool has_lanewise_labels = false;

    /// Whether its averages are taken over test inputs, wherever they have no formula.
    [[nodiscard]] bool is_sampled() const { return is_wide || classes > 0; }
    [[nodiscard]] UnitCounts counts() const {
      return {students, students * (has_outputs && classes > 0 ? classes : 1),
              has_biases ? students : 0, classes};
    }
  };

  using LaneError = std::function<void(std::size_t lanes, const Lanes& r, const Lanes& p, Lanes&)>;

  explicit Target(Shape shape) : shape_(std::move(shape)) {}
  virtual ~Target() = default;

  [[nodiscard]] const Shape& shape() const { return shape_; }

  [[nodiscard]] virtual NoiseNeeds noise_needs() const = 0;
  [[nodiscard]] virtual double label(const Example& example) const = 0;
  virtual void labels(const LaneExample& example, Lanes& labels) const = 0;
  /// If not null, it makes those labels, and the reduced engine saves itself a call.
  [[nodiscard]] virtual const Likelihood* labeller() const { return nullptr; }
  /// The times at which the labels' law changes abruptly.
  virtual void add_jumps(Timetable& timetable, double horizon) const = 0;

  [[nodiscard]] virtual const Start& start() const = 0;
  [[nodiscard]] std::vector<Vector> start_weights(const World& world) const {
    return start().weights(world);
  }
  [[nodiscard]] Overlaps start_overlaps(const StreamKey& key) const {
    return start().overlaps(key);
  }
  /// Without a key, those of a typical replica.
  [[nodiscard]] virtual Scalars start_scalars(const StreamKey* key) const = 0;
  /// The students and the teachers share the axis "weight", and the shorter is padded with NaN.
  [[nodiscard]] std::size_t weight_extent() const;
  /// Turns the recorded covariance of all weights from a learner's own axes to those of the inputs.
  void restore_covariance(const World& world, std::span<double> matrix) const;
  /// R as the user's teachers have it.
  [[nodiscard]] Matrix with_teachers(const Overlaps& overlaps) const;
  [[nodiscard]] virtual Overlaps measure(std::span<const Vector> weights,
                                         const World& world) const = 0;

  /// Names for the list of `OrderParameters`, or for as much of it as has a meaning.
  [[nodiscard]] virtual std::vector<std::string> order_names() const = 0;
  /// Whether the functions below set this quantity.
  [[nodiscard]] virtual bool provides(std::string_view quantity) const = 0;
  /// Sets "q", "eg" and the other overlaps, for an engine or a flow.
  virtual void report(const RuleState& state, const Recorder& recorder) const = 0;
  /// The same for one student on the full engine.
  void report_weights(const Observation& observation, const Vector& weights) const;
  /// Sets all else on the full engine. `weights` is empty if the learner has no estimate, and
  /// `covariance` if it keeps none.
  virtual void observe(const Observation& observation, std::span<const Vector> weights,
                       std::span<const double> covariance) const = 0;
  /// The same on the reduced engine, where a covariance is only its trace.
  virtual void observe_lane(const StreamKey& /*key*/, std::int64_t /*step*/,
                            const Overlaps& /*overlaps*/, std::optional<double> /*trace*/,
                            const Recorder& /*recorder*/) const {}
  /// "eg" in all lanes, from r and p. Null unless there is one field, and a simple formula.
  [[nodiscard]] virtual LaneError lane_error() const { return nullptr; }
  /// The nominal time of one recording, and what one quantity adds to it.
  [[nodiscard]] double observation_seconds(Engine engine,
                                           std::span<const Quantity> quantities) const;
  [[nodiscard]] virtual double quantity_seconds(std::string_view name) const = 0;

  /// For mean(…): what a name such as "h1" or "y" is in terms of the target's own variables.
  [[nodiscard]] virtual std::optional<formula::Id> example_value(const std::string& name,
                                                                 const RuleState& state,
                                                                 formula::Graph& graph) const = 0;
  /// The average of a formula of those over a fresh example.
  [[nodiscard]] virtual Average mean(const Expression& of, const RuleState& state) const;
  [[nodiscard]] virtual formula::MeanEffort mean_effort(const Expression& of) const;
  /// What a replica's averages need beside its overlaps; null if that is nothing.
  [[nodiscard]] std::shared_ptr<const RealInputs> inputs_of(const Observation& observation,
                                                            std::span<const Vector> weights) const;
  [[nodiscard]] std::shared_ptr<const RealInputs> inputs_of(const StreamKey& key,
                                                            const Overlaps& overlaps) const;

  // As in Process.
  virtual void predict(std::span<const std::int64_t> /*steps*/,
                       std::span<const Recorder> /*recorders*/,
                       const Interruption& /*interruption*/) const {}
  [[nodiscard]] virtual double prediction_seconds() const { return 0; }
  [[nodiscard]] virtual std::string theory_caveat() const { return ""; }

 protected:
  /// That average for normal inputs; NaN if unknown.
  [[nodiscard]] virtual double normal_mean(const Expression& of,
                                           const Overlaps& overlaps) const = 0;
  [[nodiscard]] virtual formula::MeanEffort normal_effort(const Expression& of) const = 0;
  [[nodiscard]] virtual FieldFunction as_function(const Expression& of) const = 0;
  /// Turns an average for normal inputs into that for the real ones. Only if they differ does it
  /// ask what is averaged.
  [[nodiscard]] Average on_real_inputs(const RuleState& state, double for_normal_inputs,
                                       const std::function<FieldFunction()>& function) const;
  [[nodiscard]] double real_input_seconds(const std::function<FieldFunction()>& function) const;

  /// Sets "w" and "teacher", with the vectors end to end, and "feature_matrix".
  void record_vectors(const Observation& observation, std::span<const Vector> weights) const;

 private:
  Shape shape_;
};

/// The part of a Process that its target decides, whatever the learner.
class TargetProcess : public Process {
 public:
  explicit TargetProcess(std::shared_ptr<const Target> target) : target_(std::move(target)) {}

  [[nodiscard]] const Target& target() const { return *target_; }

  [[nodiscard]] std::uint64_t size() const final { return target_->shape().size; }
  [[nodiscard]] const InputLaw& inputs() const final { return *target_->shape().inputs; }
  [[nodiscard]] std::size_t teachers() const final { return target_->shape().teachers; }
  [[nodiscard]] std::size_t students() const final { return target_->shape().students; }
  [[nodiscard]] NoiseNeeds noise_needs() const override { return target_->noise_needs(); }
  [[nodiscard]] TeacherDrift teacher_drift() const override {
    return {target_->shape().teacher_drift};
  }
  [[nodiscard]] bool serves_borrowed_kinds() const final { return true; }
  [[nodiscard]] std::size_t extent(std::string_view axis) const final;
  [[nodiscard]] std::string theory_caveat() const override { return target_->theory_caveat(); }
  [[nodiscard]] double prediction_seconds() const override { return target_->prediction_seconds(); }
  [[nodiscard]] Cost cost(Engine engine, std::int64_t steps,
                          std::span<const Quantity> quantities) const override {
    Cost cost = Process::cost(engine, steps, quantities);
    cost.observation_seconds += target_->observation_seconds(engine, quantities);
    return cost;
  }

  [[nodiscard]] std::vector<std::string> warnings(Engine engine, std::int64_t steps) const override;

  void predict(std::span<const std::int64_t> steps, std::span<const Recorder> recorders,
               const Interruption& interruption) const final;

 protected:
  /// Whether each example makes the learner surer, even one that it has seen before.
  [[nodiscard]] virtual bool counts_every_example() const { return false; }
  /// Sets the learner's own theory columns at one time, where they do not come from a flow.
  virtual void predict_at(std::int64_t /*step*/, const Recorder& /*recorder*/) const {}

 private:
  std::shared_ptr<const Target> target_;
};

}  // namespace learnsweep
