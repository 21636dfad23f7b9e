#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/engines/setup.hpp"

namespace learnsweep {

/// As the results file stores it.
enum class Status : std::int8_t {
  pending = 0,
  done = 1,
  diverged = 2,
  failed = 3,
  not_requested = 4
};

/// One replica of one point, at any stage. With its point's Setup it holds all that is needed to
/// go on, since the random streams can be entered at any step.
struct Trajectory {
  std::size_t point = 0;  ///< the caller's own label; `simulate` does not read it
  std::uint64_t replica = 0;
  Status status = Status::pending;
  std::string message;  ///< why it failed or diverged, or has a NaN

  std::int64_t step = 0;     ///< examples seen by `state`
  std::size_t recorded = 0;  ///< recording times already in `values`
  /// The learner after `step` examples. If it is empty, the trajectory starts from the beginning.
  std::vector<double> state;
  /// One column for each of `Setup::observables`. `simulate` pads short columns with NaN, so a
  /// finished trajectory that is set to pending goes on to the times of a longer Setup.
  Columns values;
};

/// A trajectory to compute.
struct Assignment {
  const Setup* setup;
  Trajectory* trajectory;
};

/// The caller's view of a running simulation. It is called on the simulating thread.
class Monitor {
 public:
  virtual ~Monitor() = default;
  /// Asked every few milliseconds, or after each step if a step takes longer. `measuring` means
  /// that a pause now would throw away a long measurement: agree only if the run must stop.
  virtual bool should_pause(bool /*measuring*/) { return false; }
  /// Reports the examples that were just learnt, summed over trajectories.
  virtual void advanced(double /*steps*/) {}
};

struct SimulationOptions {
  /// Whether a done trajectory on the full engine keeps its state. On the reduced engine it
  /// always does.
  bool keep_full_state = false;
  /// Room for the examples of pools, which are otherwise drawn again each time.
  double pool_bytes = std::numeric_limits<double>::infinity();
};

/// Computes the pending trajectories, in any mixture of points, replicas and stages. No value
/// depends on that mixture, or on pauses. An exception in one trajectory makes it `failed` and
/// spares the others. Returns false if the monitor paused it: unfinished trajectories then hold
/// their state, and another call goes on from there.
bool simulate(std::span<const Assignment> assignments, Monitor& monitor,
              const SimulationOptions& options = {});

/// Replicas 0 to `replicas` − 1 of one point, from start to end.
std::vector<Trajectory> simulate(const Setup& setup, std::size_t replicas);

}  // namespace learnsweep
