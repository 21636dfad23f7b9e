#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <unordered_map>

#include "runner/bookkeeper.hpp"
#include "runner/communicator.hpp"
#include "runner/plan.hpp"
#include "runner/roll_call.hpp"
#include "runner/stopping.hpp"

namespace learnsweep::runner {

/// How the computing ended.
struct Ending {
  std::optional<StopCause> cause;  ///< of an early stop
  std::string error;
  bool advanced = false;  ///< a trajectory finished, or got further
  std::string silent;     ///< the ranks that never said Bye, if any
};

/// Deals blocks to the workers that ask, and decides when the run ends. It never waits for the
/// disk.
class Master {
 public:
  Master(const Catalog& catalog, ResultsFile& file, Plan plan, const Resources& resources,
         const Allowance& allowance, Communicator& communicator, Reporter& reporter,
         Doorbell& doorbell);

  void accept(Envelope envelope);
  void step();

  /// False while the disk is behind.
  [[nodiscard]] bool can_listen() { return books_.disk().backlog_bytes() <= kMostBacklogBytes; }
  /// All workers have said Bye or are silent, and all that they delivered is committed.
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] const Ending& ending() const { return ending_; }
  /// A stop has passed its deadline.
  [[nodiscard]] bool overdue() const { return now() > stop_deadline_; }

 private:
  struct Flight {
    Block block;
    int rank = 0;
    std::vector<std::string> checkpoints;  ///< what earlier holders saved of it
    std::string latest_checkpoint;
    bool orphaned = false;  ///< an earlier holder fell silent
  };

  void accept(Delivery delivery);
  void enter(Delivery delivery);
  void take_back_from(int rank);
  void halt(StopCause cause, const std::string& error = "");
  void dismiss_workers();

  void deal();
  std::optional<Flight> next_flight();
  bool may_open_next_stage(int strikes);
  void set_in_flight(const Block& block, bool in_flight);
  void note_points(const Block& block, const std::function<void(std::size_t)>& note);
  void watch_the_clock();
  void show_progress();

  ResultsFile& file_;
  Plan plan_;
  Scheduler scheduler_;
  Allowance allowance_;
  Communicator& communicator_;
  Reporter& reporter_;
  RollCall roll_call_;

  std::deque<int> askers_;  ///< a rank for each order that it wants
  std::deque<Flight> returned_;
  std::unordered_map<std::uint64_t, Flight> in_flight_;
  std::uint64_t orders_ = 0;
  double bytes_to_save_ = 0;
  std::optional<double> stage_dealt_at_;

  double started_;
  double dealt_seconds_ = 0;
  std::vector<Effort> efforts_;  ///< by rank
  double pulsed_at_ = 0;
  double shown_at_ = 0;
  std::uint64_t finished_trajectories_ = 0;
  std::uint64_t finished_theories_ = 0;

  Ending ending_;
  bool dismissed_ = false;
  double stop_deadline_ = std::numeric_limits<double>::infinity();
  bool finished_ = false;
  Bookkeeper books_;
};

}  // namespace learnsweep::runner
