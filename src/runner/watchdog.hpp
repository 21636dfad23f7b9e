#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <optional>
#include <thread>

#include "runner/messages.hpp"

namespace learnsweep::runner {

/// Ends a rank that should have stopped but cannot: because rank 0 is silent, because MPI waits for
/// a silent rank as it starts or ends, or because a disk hangs. It has a thread of its own.
class Watchdog {
 public:
  /// `give_up` runs on that thread, and the process then exits with the code that it returns. Ranks
  /// wait the longer the higher their number, so that one of them acts for all.
  Watchdog(int rank, int ranks, double end, std::function<int(StopCause)> give_up);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// Rank 0 has the run in hand. While such news keeps coming, the watchdog does nothing.
  void reassure();
  /// All ranks have joined the run, so the limit on the time for that no longer applies.
  void note_start() { has_started_ = true; }
  [[nodiscard]] bool has_started() const { return has_started_; }
  /// The time limit, on the clock of `now`.
  void set_end(double end) { end_ = end; }
  /// The run is stopping, whatever the limit is.
  void expect_end() { end_expected_ = true; }

 private:
  void watch(const std::future<void>& released);
  std::optional<StopCause> overdue();

  std::function<int(StopCause)> give_up_;
  double patience_;
  double deference_;
  double latest_start_;
  std::atomic<bool> has_started_ = false;
  std::atomic<double> end_;
  std::atomic<double> reassured_;
  std::atomic<bool> end_expected_ = false;
  std::optional<double> stopping_since_;
  std::promise<void> released_;
  std::thread thread_;
};

}  // namespace learnsweep::runner
