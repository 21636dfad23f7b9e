#pragma once

#include <memory>
#include <optional>

#include "models/core/linear_update.hpp"
#include "models/core/rule.hpp"
#include "models/core/schedule.hpp"
#include "models/core/target.hpp"
#include "models/update/stepping.hpp"
#include "numerics/lazy.hpp"

namespace learnsweep {

/// Students past the divergence threshold have fields far above this. So a step need not find q
/// unless it meets such a field.
inline constexpr double kHugeField = 1e30;

/// A vanishing q is lifted back to this.
inline constexpr double kLiftedLength = 1e-190;
/// An average is lifted with its student if its own q is below this. Otherwise it cannot feel that.
inline constexpr double kVanishingAverage = 1e-170;

/// A rule at work on a target.
class RuleProcess : public TargetProcess {
 public:
  RuleProcess(std::shared_ptr<const Target> target, std::unique_ptr<const Rule> rule)
      : TargetProcess(std::move(target)), rule_(std::move(rule)), traits_(rule_->traits()) {}

  [[nodiscard]] const Rule& rule() const { return *rule_; }
  [[nodiscard]] const Rule::Traits& traits() const { return traits_; }
  [[nodiscard]] bool one_field() const { return target().shape().one_field; }

  /// Null unless the point has one.
  [[nodiscard]] const Schedule* schedule() const { return schedule_.get(); }
  [[nodiscard]] bool is_typed() const { return !traits_.typed_key.empty(); }
  [[nodiscard]] const Stepping& stepping() const { return stepping_; }
  /// How many scalars learn. In a list of them, the output weights come first.
  [[nodiscard]] std::size_t trained_outputs() const {
    return traits_.output_rate > 0 ? target().shape().counts().outputs : 0;
  }
  [[nodiscard]] std::size_t trained_biases() const {
    return traits_.bias_rate > 0 ? students() : 0;
  }
  [[nodiscard]] std::size_t trained_scalars() const { return trained_outputs() + trained_biases(); }
  [[nodiscard]] double scalar_rate(std::size_t n) const {
    return n < trained_outputs() ? traits_.output_rate : traits_.bias_rate;
  }
  void append_trained(const Scalars& scalars, std::vector<double>& list) const;
  /// Softmax moves no sum over the classes. These are 1 plus the change of each since the start.
  [[nodiscard]] std::vector<double> class_sums(std::span<const double> list) const;
  /// Those that learn are the end of `list`. The others are as at the start.
  [[nodiscard]] Scalars scalars_from(std::span<const double> list) const;
  /// The squared length at which each student is held; empty if they are free.
  [[nodiscard]] const std::vector<double>& held_lengths() const { return held_lengths_; }
  /// The chain of the update.
  [[nodiscard]] std::span<const LinkKind> links() const { return links_; }
  /// It goes after the built-in links. The theory knows only those, so there is then none.
  void add_link(LinkKind link) { own_links_.push_back(std::move(link)); }
  /// How many sets of K vectors the links keep.
  [[nodiscard]] std::size_t memories() const;
  [[nodiscard]] bool averages() const { return stepping_.averaging != nullptr; }
  /// The students that every measurement describes.
  [[nodiscard]] VectorSet shown() const { return averages() ? kAverages : kStudents; }
  /// Whether a student that vanishes may be scaled up with its memories, to keep its direction.
  [[nodiscard]] bool lifts_vanishing_weights() const {
    return one_field() && own_links_.empty() && stepping_.is_linear() && !traits_.normalises &&
           stepping_.constraint == Constraint::none;
  }
  /// Whether the reduced engine follows one vector beside one teacher, example by example.
  [[nodiscard]] bool is_planar() const {
    return followed_vectors() == 1 && teachers() == 1 && stepping_.batch == 1 &&
           !stepping_.optimiser;
  }
  /// How many examples the full engine takes at once, in products of matrices; 0 for one by one.
  [[nodiscard]] std::size_t block_size() const;
  /// Exact, and the same after any number of steps.
  [[nodiscard]] double state_size(Engine engine, std::int64_t steps) const override;
  void read_last_keys(Keys& keys) override;
  void check_steps(std::int64_t steps) const override;
  [[nodiscard]] std::vector<std::string> warnings(Engine engine, std::int64_t steps) const override;

  /// Sets the observables that the flow has too.
  void report(const RuleState& state, const Recorder& recorder) const;
  [[nodiscard]] std::vector<double> to_order(const OrderParameters& order,
                                             const RuleState& state) const;
  /// The same from Q and R as one list.
  [[nodiscard]] std::vector<double> to_order(std::vector<double> list, double variance,
                                             const Scalars& scalars) const;
  /// Empty if no state has these order parameters. Students of a fixed length get the nearest state
  /// on their spheres.
  [[nodiscard]] std::optional<RuleState> from_order(std::span<const double> order) const;

  [[nodiscard]] bool provides(std::string_view quantity) const override;
  [[nodiscard]] Cost cost(Engine engine, std::int64_t steps,
                          std::span<const Quantity> quantities) const override;
  [[nodiscard]] std::unique_ptr<State> start(const World& world) const override;
  [[nodiscard]] bool is_equivariant() const override {
    return stepping_.is_linear() && own_links_.empty();
  }
  [[nodiscard]] bool has_lane_vectors() const override;
  [[nodiscard]] std::shared_ptr<LaneVectors> lane_vectors() const override;
  [[nodiscard]] std::string why_irreducible() const override;
  [[nodiscard]] bool follows_shells() const override {
    return !traits_.variance && !traits_.normalises;
  }
  [[nodiscard]] std::size_t followed_vectors() const override {
    return students() * (1 + memories() + (averages() ? 1 : 0));
  }
  [[nodiscard]] NoiseNeeds noise_needs() const override;
  [[nodiscard]] TeacherDrift teacher_drift() const override {
    return {target().shape().teacher_drift, stepping_.batch};
  }
  [[nodiscard]] Point in_single_steps() const override;
  [[nodiscard]] std::unique_ptr<LaneStates> lanes() const override;
  [[nodiscard]] std::vector<std::string> order_names() const override;
  [[nodiscard]] std::unique_ptr<Flow> flow() const override;
  [[nodiscard]] bool follows_flow() const override {
    return why_unknown_update().empty() && rule_->why_no_flow().empty();
  }
  [[nodiscard]] std::string why_no_flow() const override;
  [[nodiscard]] std::string theory_caveat() const override;

  /// Whether the theory has variances, at least while the steps are small.
  [[nodiscard]] bool predicts_variances() const;
  /// For an update that is linear.
  [[nodiscard]] const LinearUpdate& linear_update() const;

 protected:
  /// Why no flow can describe the update; empty if one can.
  [[nodiscard]] std::string why_unknown_update() const;
  /// Whether `flow` can describe these inputs.
  [[nodiscard]] virtual bool closes_flow() const;

 private:
  void predict_at(std::int64_t step, const Recorder& recorder) const override;
  [[nodiscard]] bool counts_every_example() const override { return traits_.variance.has_value(); }
  [[nodiscard]] bool has_shells() const { return !inputs().shells().empty(); }
  /// Whether the full engine has one field, and no link but one that normalises.
  [[nodiscard]] bool has_one_vector() const {
    return one_field() && links_.size() == (traits_.normalises ? 1 : 0) &&
           stepping_.constraint == Constraint::none;
  }
  /// Why a flow that has variances in plain steps has none here; or empty.
  [[nodiscard]] std::string_view why_no_variances() const;
  /// How many of the order parameters are entries of Q and R.
  [[nodiscard]] std::size_t overlap_count() const;

  std::unique_ptr<const Rule> rule_;
  Rule::Traits traits_;
  std::unique_ptr<const Schedule> schedule_;
  Stepping stepping_;
  std::vector<double> held_lengths_;
  std::vector<LinkKind> links_;
  std::vector<LinkKind> own_links_;
  Lazy<std::unique_ptr<const LinearUpdate>> linear_update_;
};

}  // namespace learnsweep
