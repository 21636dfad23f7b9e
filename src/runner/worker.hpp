#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "runner/communicator.hpp"
#include "runner/crew.hpp"
#include "runner/disk_thread.hpp"

namespace learnsweep::runner {

struct WorkerSettings {
  Resources resources;
  double checkpoint_every = 0;
  bool writes = false;  ///< its own histories; otherwise they travel to the master
};

/// A rank's side of the talk with the master. Rank 0 has one too.
class Worker {
 public:
  Worker(const Catalog& catalog, const Layout& layout, const WorkerSettings& settings,
         Communicator& communicator, Doorbell& doorbell);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  void accept(Order order);
  void accept(Stop stop);
  /// Sends all that is due. Returns whether that was more than routine.
  bool step();
  /// Saves what is under way, and asks the master to stop the run. Any thread may call it.
  void halt(StopCause cause, const std::string& error = "");
  [[nodiscard]] bool stopping() const { return stopping_; }
  /// It has said Bye.
  [[nodiscard]] bool finished() const { return finished_; }
  /// Whether one of its trajectories has finished, or got further.
  [[nodiscard]] bool advanced() const { return advanced_; }

 private:
  /// These two run on any thread.
  void post(Message message);
  void deliver(Delivery delivery);

  void write(std::vector<Delivery>& batch);
  void ask();
  void pulse(bool final);

  WorkerSettings settings_;
  Communicator& communicator_;
  Doorbell& doorbell_;

  std::mutex mutex_;
  std::vector<Message> outbox_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> advanced_ = false;
  bool told_to_stop_ = false;
  bool finished_ = false;
  std::size_t asked_ = 0;
  double next_pulse_ = 0;

  Workshop workshop_;
  std::optional<DiskThread> disk_;
  std::optional<Crew> crew_;
};

}  // namespace learnsweep::runner
