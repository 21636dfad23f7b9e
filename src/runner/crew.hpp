#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "runner/block_run.hpp"
#include "runner/timing.hpp"

namespace learnsweep::runner {

/// A rank's computing threads, and the orders that wait for them. It starts an order only when
/// there is memory for it beside those that run.
class Crew {
 public:
  /// `doorbell` rings when a thread starts or ends an order.
  Crew(const Workshop& workshop, const Resources& resources, Doorbell& doorbell);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  void add(Order order);
  /// Removes the orders that have waited at least this long, and gives their numbers.
  std::vector<std::uint64_t> withdraw(double waited_seconds);

  /// The threads that are idle or soon will be, less the orders that wait.
  [[nodiscard]] std::size_t appetite() const;
  [[nodiscard]] bool idle() const;
  [[nodiscard]] Effort effort() const;

 private:
  struct Waiting {
    Order order;
    double since = 0;
  };
  struct Seat {
    bool busy = false;
    bool is_theory = false;
    double started = 0;
    double estimate = 0;
    std::atomic<double> fraction_done = 0;

    [[nodiscard]] double seconds_left() const;
  };

  void work(Seat& seat);
  [[nodiscard]] bool can_start() const;
  void close();

  const Workshop& workshop_;
  Resources resources_;
  Doorbell& doorbell_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Waiting> waiting_;
  std::vector<Seat> seats_;
  std::size_t running_ = 0;
  double running_bytes_ = 0;
  Effort finished_;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace learnsweep::runner
