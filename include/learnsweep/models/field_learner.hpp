#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "learnsweep/models/keys.hpp"
#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/models/process.hpp"

namespace learnsweep {

/// The examples that a learner responds to, all at one time: a single one on the full engine, one
/// for each replica on the reduced engine, and the nodes of a quadrature in the theory. The arrays
/// are padded, and elements past `count` may be overwritten.
struct Stimulus {
  std::size_t count;
  double alpha;
  double inverse_size;           ///< 1/N, which is 0 in the theory
  const double* field;           ///< h
  const double* label;           ///< y
  const double* input_norm;      ///< |x|²/N, for a learner with a variance
  const double* variance;        ///< c, likewise
  const double* squared_length;  ///< q, for a learner that asks for it
};

struct Response {
  double* force;          ///< w += force·x/N
  double* variance_rate;  ///< c += variance_rate/N
};

/// The paths for one field look at the length this often, to catch it diverging or vanishing.
inline constexpr std::int64_t kStepsPerLengthCheck = 16;

/// A rule without a scale of its own, such as AdaTron with noise, can shrink w for ever while its
/// direction goes on learning. Below this q, those paths lift it before it underflows.
inline constexpr double kVanishingLength = 1e-200;

/// Up to kMaxLanes consecutive steps of the reduced engine, which are numbered `from` to `to` − 1.
struct Stretch {
  /// One for each number, or a single one with a lane for each. The labels are laid out alike.
  std::span<const LaneExample> examples;
  const Lanes* labels;
  bool has_steps_in_lanes;
  std::size_t from;
  std::size_t to;
  const double* factors;  ///< on the rate, by number; null for 1
  double inverse_size;
  double* r;  ///< the students' parts along the teacher, and across it
  double* p;

  [[nodiscard]] std::int64_t step(std::size_t number) const {
    return examples[0].step + static_cast<std::int64_t>(number);
  }
};

/// A learner that sees an input only through its field, and keeps at most one number, the variance
/// c, beside its weights. From `respond` alone it gets both engines, checkpoints, the flow, the
/// fluctuations and the audit.
class FieldLearner {
 public:
  struct Traits {
    /// c at the start, for a learner that keeps one.
    std::optional<double> variance;
    /// After each step, w is scaled so that q = 1 − c.
    bool normalises = false;
    bool reads_length = false;
    /// The time of one element of `respond`, on the reference machine.
    double nanoseconds = 0.3;
    /// Whether it sees h and y only through y − h, which makes some theory faster.
    bool reads_residual = false;
    /// Whether it is a polynomial in a real label, and declares all its kinks. Otherwise the theory
    /// tries its quadrature out.
    bool is_tried = false;
    /// Whether it is linear in h and y, which makes its theory on a network teacher more accurate.
    bool is_linear = false;
  };

  virtual ~FieldLearner() = default;

  [[nodiscard]] virtual Traits traits() const { return {}; }
  /// Each element's response must depend on that element alone.
  virtual void respond(const Stimulus& stimulus, const Response& response) const = 0;
  /// An optional fast path for many steps. It stops after a look at the length that finds one
  /// diverging or vanishing, and returns the number of the next step.
  [[nodiscard]] virtual std::size_t follow(const Stretch& stretch) const { return stretch.from; }
  [[nodiscard]] virtual bool is_compiled_in() const { return false; }
  /// w −= decay·w/N
  [[nodiscard]] virtual double decay(double /*alpha*/) const { return 0; }
  /// The distance over which the response changes around h = 0; 0 for a mere kink or step.
  [[nodiscard]] virtual double width(double /*variance*/) const { return 0; }
  /// The fields, other than 0, at which the response has a kink or a step.
  [[nodiscard]] virtual std::vector<double> kinks() const { return {}; }
  /// For a learner that sees h and y only through the slopes of a likelihood: a copy that uses
  /// `model` in its place. The theory hands it a table, which is far faster than quadrature.
  [[nodiscard]] virtual std::unique_ptr<FieldLearner> with_model(
      const std::shared_ptr<const Likelihood>& /*model*/) const {
    return nullptr;
  }
};

/// How a FieldLearner's point is read.
struct FieldOptions {
  double default_q0 = 1;
  /// Whether the learner assumes a likelihood, which the key `model` chooses.
  bool has_model = false;
  /// Whether that must have a slope, and so some noise.
  bool needs_slope = false;
};

/// Gets the model, which is null unless it was asked for.
using FieldLearnerMaker =
    std::function<std::unique_ptr<const FieldLearner>(const std::shared_ptr<const Likelihood>&)>;

/// For `LearnerEntry::build`. Reads the keys of the task and the start, and then calls `make`.
std::unique_ptr<Process> make_field_process(Keys& keys, const FieldLearnerMaker& make,
                                            const FieldOptions& options = {});

}  // namespace learnsweep
