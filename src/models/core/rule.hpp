#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "learnsweep/models/field_learner.hpp"
#include "learnsweep/models/flow.hpp"
#include "models/update/lane_table.hpp"

namespace learnsweep {

class RuleProcess;
struct Timetable;

/// The time of a step. The flow counts in units of N, and so has a size of 1.
struct StepTime {
  double examples;
  double size = 1;
  double inverse_size = 1;
  bool in_flow = false;
};

/// How many numbers of each kind a student has.
struct UnitCounts {
  std::size_t students = 1;
  std::size_t outputs = 1;  ///< v: K of them, or K for each class in turn
  std::size_t biases = 0;
  std::size_t classes = 0;  ///< 0 for one answer
};

/// The examples that a rule answers at once: one on the full engine, one for each replica on the
/// reduced engine, and some nodes of a quadrature in the theory. Later lanes may be overwritten.
struct Exchange {
  explicit Exchange(const UnitCounts& counts, bool is_packed = false)
      : field(counts.students, is_packed),
        force(field.blank()),
        output(counts.outputs, is_packed),
        output_force(output.blank()),
        bias(counts.biases, is_packed),
        bias_force(bias.blank()),
        shifted(bias.blank()),
        value(field.blank()),
        pull(counts.classes > 0 ? counts.students : 0, is_packed),
        score(counts.classes, is_packed) {}

  Lanes label;
  Lanes input_norm;      ///< |x|²/N, for a rule that asks for it or keeps a variance
  Lanes squared_length;  ///< q, for a rule that asks for it
  Lanes overlap;         ///< r, likewise
  Lanes alpha;           ///< for the rule's own use
  Lanes variance;        ///< c
  Lanes variance_rate;   ///< the answer for c: c += variance_rate/N
  LaneTable field;
  LaneTable force;         ///< the answer for each student
  LaneTable output;        ///< a network's output weights v
  LaneTable output_force;  ///< the answer for each, if they learn
  LaneTable bias;
  LaneTable bias_force;
  LaneTable shifted, value, pull, score;  ///< for a network's own use
  std::size_t count = 1;
};

/// The update w_k ← (1 − shrinkage) w_k + scale·force_k·x, and v += output_scale·its force,
/// and likewise for a bias.
struct Update {
  double scale;
  double shrinkage;
  double output_scale = 0;
  double bias_scale = 0;

  /// With the learning rate multiplied by `factor`.
  [[nodiscard]] Update times(double factor) const {
    return {factor * scale, factor * shrinkage, factor * output_scale, factor * bias_scale};
  }
};

/// A FieldLearner's way to answer.
[[gnu::always_inline]] inline Update respond_with(const FieldLearner& learner, const StepTime& time,
                                                  Exchange& exchange) {
  const double alpha = time.examples * time.inverse_size;
  learner.respond({exchange.count, alpha, time.in_flow ? 0 : time.inverse_size,
                   &exchange.field[0][0], &exchange.label[0], &exchange.input_norm[0],
                   &exchange.variance[0], &exchange.squared_length[0]},
                  {&exchange.force[0][0], &exchange.variance_rate[0]});
  return {time.inverse_size, learner.decay(alpha) * time.inverse_size};
}

/// A learner that sees an input only through its K fields, and keeps at most a variance c beside
/// its weights. The core makes both engines, checkpoints, the flow and the variances from it.
class Rule {
 public:
  struct Traits {
    /// c at the start, for a rule that keeps one.
    std::optional<double> variance;
    /// After each step, w is scaled so that q = 1 − c. For one field only.
    bool normalises = false;
    bool reads_length = false;
    /// Whether its flow comes with the variances.
    bool has_fluctuations = false;
    /// The time of one example in `respond`, on the reference machine.
    double nanoseconds = 0;
    bool reads_overlap = false;
    bool reads_input_norm = false;
    /// The key whose formula makes the forces, if one does. It is blamed for a NaN.
    std::string_view typed_key;
    /// The learning rates of the output weights and of the biases, if they learn.
    double output_rate = 0;
    double bias_rate = 0;
    /// Whether it can answer an exchange whose tables are packed.
    bool takes_packed = false;
    /// The rate at which w relaxes to 0. c relaxes twice as fast, to `prior_variance()`. On an
    /// engine that is part of the rule's answer. A flow adds it, since idle examples count too.
    double forgetting = 0;

    [[nodiscard]] double prior_variance() const { return normalises ? 1 : variance.value_or(0); }
  };

  virtual ~Rule() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  /// Each example's answer must depend on that example alone.
  virtual Update respond(const StepTime& time, Exchange& exchange) const = 0;
  /// If not null, `respond` is `respond_with` this, and the reduced engine saves itself a call.
  [[nodiscard]] virtual const FieldLearner* field_learner() const { return nullptr; }

  /// One of those in flow.hpp, or null. It is asked for only if the inputs close the flow.
  [[nodiscard]] virtual std::unique_ptr<Flow> flow(const RuleProcess& process) const = 0;
  virtual void add_jumps(Timetable& /*timetable*/, double /*horizon*/) const {}
  /// Why that is null, or is no theory of finite systems; empty if they follow it.
  [[nodiscard]] virtual std::string why_no_flow() const = 0;
  [[nodiscard]] virtual std::string flow_caveat() const { return ""; }
};

}  // namespace learnsweep
