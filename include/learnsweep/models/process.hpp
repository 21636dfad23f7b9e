#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "learnsweep/models/archive.hpp"
#include "learnsweep/models/examples.hpp"
#include "learnsweep/models/flow.hpp"
#include "learnsweep/models/input_law.hpp"
#include "learnsweep/models/point.hpp"
#include "learnsweep/models/quantities.hpp"

// The one interface through which models enter: the framework of Reents and Urbanczik,
// equations (5) to (11). A process has a state J, an increment f(J, ξ) and order parameters.

namespace learnsweep {

class Keys;
class LaneVectors;

enum class Engine : std::uint8_t { full, reduced };

/// A trajectory has diverged once q passes this.
inline constexpr double kDivergenceThreshold = 1e100;

/// A long measurement calls this every few milliseconds. It throws if the run must stop, and the
/// measurement is then made afresh later.
using Interruption = std::function<void()>;

/// One trajectory on the full engine: the state J, with its N-vectors.
class State {
 public:
  virtual ~State() = default;

  /// Equation (5): adds the increment for one example. May throw Breakdown.
  virtual void learn(const Example& example) = 0;
  /// Measures after `step` examples, and must leave the trajectory as it is. May throw Breakdown.
  /// A "q" past the threshold marks the trajectory as diverged; NaN means only "undefined".
  virtual void observe(std::int64_t step, const Recorder& recorder,
                       const Interruption& interruption) const = 0;
  /// Names all that `learn` changes. Checkpoints and extension in time rest on this alone.
  virtual void archive(Archive& archive) = 0;

  /// A padded vector whose field `learn` will need. The example may then come with it.
  [[nodiscard]] virtual const double* leading_vector() const { return nullptr; }

  /// Equation (6), in the order of `Process::order_names`.
  [[nodiscard]] virtual std::vector<double> order_parameters() const { return {}; }
  /// Becomes a state with these order parameters. False if there is none.
  virtual bool place(std::span<const double> /*order*/) { return false; }
};

/// Up to kMaxLanes replicas on the reduced engine. No lane's values may depend on another's.
class LaneStates {
 public:
  virtual ~LaneStates() = default;

  /// Puts a replica at its start.
  virtual void start(std::size_t lane, const StreamKey& key) = 0;
  /// The exact step of the order parameters. A lane that diverges must go on reporting an
  /// infinite "q".
  virtual void learn(const LaneExample& example) = 0;
  /// The same for consecutive steps.
  virtual void learn_each(std::span<const LaneExample> examples) {
    for (const LaneExample& example : examples) learn(example);
  }
  /// Whether a single replica is better served by `learn_steps_in_lanes`.
  [[nodiscard]] virtual bool takes_steps_in_lanes() const { return false; }
  /// The lanes hold one replica's examples, from `steps.step` on. It learns those in the
  /// lanes `from` to `to` − 1.
  virtual void learn_steps_in_lanes(const LaneExample& /*steps*/, std::size_t /*from*/,
                                    std::size_t /*to*/) {}
  virtual void observe(std::size_t lane, std::int64_t step, const Recorder& recorder) const = 0;
  virtual void archive(std::size_t lane, Archive& archive) = 0;

  [[nodiscard]] virtual std::vector<double> order_parameters(std::size_t lane) const = 0;
  virtual bool place(std::size_t lane, std::span<const double> order) = 0;

  /// Reads one variable of a condition in all lanes at once.
  using Reader = std::function<void(std::size_t lanes, Lanes& values)>;
  /// For a name in lower case, such as "eg" or "r[1,2]". Null if only `observe` knows it.
  [[nodiscard]] virtual Reader reader(const std::string& /*name*/) const { return nullptr; }
};

/// What one trajectory costs, apart from its inputs. Its times are nominal, which means for the
/// reference machine. An estimate scales them to the machine at hand, and adds the multiply-adds.
struct Cost {
  double step_seconds = 0;
  double observation_seconds = 0;  ///< one recording
  double memory_bytes = 0;         ///< held while learning
  double state_size = 0;           ///< doubles that `archive` saves, at most
  double measuring_bytes = 0;      ///< needed besides for a moment, as in a recording
  double step_vector_adds = 0;     ///< multiply-adds in passes over vectors
  double step_matrix_adds = 0;     ///< those in products of matrices
  double observation_matrix_adds = 0;
};

/// After every `interval` examples the teachers turn, each towards a random direction that is
/// perpendicular to them all. The cosine of that angle is exp(−rate·interval/N).
struct TeacherDrift {
  double rate = 0;
  std::int64_t interval = 1;
};

/// One point's model: a task, an input law and a learner. Building one must be cheap, since a sweep
/// builds one for each point just to validate it. Threads share it, so it never changes.
class Process {
 public:
  virtual ~Process() = default;

  /// The catalogue calls this once, after building. Here a model reads formulas, which may name
  /// any of the keys that were read before.
  virtual void read_last_keys(Keys& /*keys*/) {}

  /// N
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  [[nodiscard]] virtual const InputLaw& inputs() const = 0;
  /// M and K: how many teacher and student vectors there are.
  [[nodiscard]] virtual std::size_t teachers() const { return 1; }
  [[nodiscard]] virtual std::size_t students() const { return 1; }
  /// How many vectors the reduced engine follows: the students, and any others that they keep.
  [[nodiscard]] virtual std::size_t followed_vectors() const { return students(); }
  [[nodiscard]] virtual NoiseNeeds noise_needs() const = 0;
  [[nodiscard]] virtual TeacherDrift teacher_drift() const { return {}; }

  /// Whether it sets this quantity of the catalogue, theory included.
  [[nodiscard]] virtual bool provides(std::string_view quantity) const = 0;
  /// The length of one of those quantities' axes.
  [[nodiscard]] virtual std::size_t extent(std::string_view /*axis*/) const { return size(); }
  /// Whether it also runs on the tasks that borrow its kind, as `data` borrows "classification".
  [[nodiscard]] virtual bool serves_borrowed_kinds() const { return false; }
  /// The most doubles that `archive` saves within so many steps. By default they are counted at the
  /// start. For a large N, `start` gets three small worlds, and the count is continued as a
  /// quadratic in N. A state that grows as it learns, or faster with N, must say so here.
  [[nodiscard]] virtual double state_size(Engine engine, std::int64_t steps) const;
  /// For a trajectory that has seen `steps` examples, and records `quantities`. By default the
  /// memory is that of the saved state, and a step makes a few passes over it.
  [[nodiscard]] virtual Cost cost(Engine engine, std::int64_t steps,
                                  std::span<const Quantity> quantities) const;
  /// Throws a Refusal if a key's formula will leave its bounds within so many steps.
  virtual void check_steps(std::int64_t /*steps*/) const {}
  /// Reasons to distrust a trajectory of so many steps, each a sentence with its remedy.
  [[nodiscard]] virtual std::vector<std::string> warnings(Engine /*engine*/,
                                                          std::int64_t /*steps*/) const {
    return {};
  }

  /// A replica at its start, whose vectors have `world.size()` components. The process and `world`
  /// outlive it.
  [[nodiscard]] virtual std::unique_ptr<State> start(const World& world) const = 0;

  /// Whether turning the inputs and the start only turns the weights along. The learner may then be
  /// shown its inputs along their principal axes.
  [[nodiscard]] virtual bool is_equivariant() const { return false; }

  /// Whether the full engine can move replicas of this small system side by side, with the same
  /// bits. That is for built-in models.
  [[nodiscard]] virtual bool has_lane_vectors() const { return false; }
  [[nodiscard]] virtual std::shared_ptr<LaneVectors> lane_vectors() const { return nullptr; }

  /// Why the learner has no exact reduced step, as in "it keeps a matrix"; empty if it has one.
  [[nodiscard]] virtual std::string why_irreducible() const {
    return "the model has no reduced step";
  }
  /// Whether that step also serves inputs with shells.
  [[nodiscard]] virtual bool follows_shells() const { return false; }
  [[nodiscard]] virtual std::unique_ptr<LaneStates> lanes() const { return nullptr; }

  /// Empty if no fixed number of order parameters describes the process.
  [[nodiscard]] virtual std::vector<std::string> order_names() const { return {}; }
  /// If one example does not make one step: the changes to its keys that give a process with the
  /// same limit N → ∞, in which it does. The audit judges that one.
  [[nodiscard]] virtual Point in_single_steps() const { return {}; }
  /// Null if there is none. The process outlives it.
  [[nodiscard]] virtual std::unique_ptr<Flow> flow() const { return nullptr; }
  /// False if finite systems leave the flow from this start, however large they are. The theory
  /// columns are then NaN.
  [[nodiscard]] virtual bool follows_flow() const { return true; }
  /// Why `flow` is null or is not followed, as in "the inputs are correlated"; may be empty.
  [[nodiscard]] virtual std::string why_no_flow() const { return ""; }
  /// A short sentence on a limit of the theory that is known without solving; empty if none is.
  [[nodiscard]] virtual std::string theory_caveat() const { return ""; }
  /// Sets the theory columns that do not come from the flow, under their full names: one
  /// recorder for each of `steps`.
  virtual void predict(std::span<const std::int64_t> /*steps*/,
                       std::span<const Recorder> /*recorders*/,
                       const Interruption& /*interruption*/) const {}
  /// The nominal time that those columns take.
  [[nodiscard]] virtual double prediction_seconds() const { return 0; }
};

}  // namespace learnsweep
