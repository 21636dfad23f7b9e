#pragma once

#include <atomic>
#include <optional>

#include "runner/master.hpp"
#include "runner/watchdog.hpp"
#include "runner/worker.hpp"

namespace learnsweep::runner {

/// The main thread's life on every rank: it passes messages on, and sleeps the longer the longer
/// nothing has happened.
class Conversation {
 public:
  /// It sets `advanced` as soon as this rank knows of any progress.
  Conversation(Communicator& communicator, Worker& worker, Doorbell& doorbell, Watchdog& watchdog,
               std::atomic<bool>& advanced);

  /// On rank 0, until the master has finished.
  void lead(Master& master);
  /// On the other ranks, until the master sends the exit code.
  int follow(const Allowance& allowance, Reporter& reporter);

 private:
  /// `master` is null but on rank 0.
  void listen(Master* master, bool news);
  void stop_without_master(const Allowance& allowance, Reporter& reporter);

  Communicator& communicator_;
  Worker& worker_;
  Doorbell& doorbell_;
  Watchdog& watchdog_;
  std::atomic<bool>& advanced_;
  double last_news_;
  std::optional<int> exit_code_;
};

}  // namespace learnsweep::runner
