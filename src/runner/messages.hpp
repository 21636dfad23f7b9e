#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "learnsweep/engines/simulate.hpp"
#include "learnsweep/runner/scheduler.hpp"
#include "runner/effort.hpp"

// What the master and the workers say to each other. The master begins a round with Round and ends
// it with Stop, at which each worker delivers what it has and says Bye. After the last round, one
// more Stop and Bye show that all are still there, and the master sends its Verdict.

namespace learnsweep::runner {

enum class StopCause : std::uint8_t { time_limit, warned, terminated, interrupted, silence, error };

/// To a worker: begin to ask for orders.
struct Round {
  std::string layout;
  std::string data_places;  ///< only the master knows where the data files are
  double memory = 0;        ///< what the data leave of a rank's
  bool ranks_write = false;
};

/// To a worker: compute this.
struct Order {
  std::uint64_t id = 0;
  Block block;
  std::vector<std::string> checkpoints;  ///< the files that hold some of its trajectories
};

/// To a worker: save what is under way, and say Bye.
struct Stop {};

/// From the master, or from a worker between rounds: the sender is still there.
struct Beat {};

/// To a worker: end with this code.
struct Verdict {
  int exit_code = 0;
};

/// To the master: send so many more orders.
struct Ask {
  std::size_t orders = 0;
};

/// To the master: the rank is still there, and has done so much in this round.
struct Pulse {
  Effort effort;
};

struct Theory {
  std::size_t point = 0;
  Columns columns;
  std::string note;
};

/// To the master: what came of an order so far.
struct Delivery {
  std::uint64_t order = 0;
  std::vector<Trajectory> trajectories;  ///< none is pending
  std::vector<Theory> theories;
  std::vector<std::string> warnings;
  std::string checkpoint;  ///< the file, if trajectories were saved at a later step than before
  bool written = false;    ///< the values are on disk, and no longer here
  bool last = false;       ///< the worker is through with the order
  bool declined = false;   ///< it never began, so another worker should

  [[nodiscard]] std::size_t bytes() const;
  /// Whether a trajectory finished, or got further.
  [[nodiscard]] bool advances() const;
};

/// To the master: the whole run must stop.
struct Halt {
  StopCause cause = StopCause::error;
  std::string error;
};

struct Bye {};

using Message = std::variant<Order, Stop, Beat, Verdict, Ask, Pulse, Delivery, Halt, Bye, Round>;

/// All ranks run the same program, so numbers travel as they lie in memory.
std::string encode(const Message& message);
Message decode(std::string_view bytes);

}  // namespace learnsweep::runner
