#include "runner/watchdog.hpp"

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "runner/liveness.hpp"
#include "runner/stopping.hpp"
#include "runner/timing.hpp"

namespace learnsweep::runner {
namespace {

/// After a signal, ranks have this long to save their work even though rank 0 is silent.
constexpr double kSavingSeconds = 20;

}  // namespace

Watchdog::Watchdog(int rank, int ranks, double end, std::function<int(StopCause)> give_up)
    : give_up_(std::move(give_up)),
      patience_(2 * Liveness(static_cast<std::size_t>(ranks)).brief),
      deference_(std::log2(1 + rank)),
      latest_start_(now() + Liveness(static_cast<std::size_t>(ranks)).final),
      end_(end),
      reassured_(now()),
      thread_([this, released = released_.get_future()] { watch(released); }) {}

Watchdog::~Watchdog() {
  released_.set_value();
  thread_.join();
}

void Watchdog::reassure() {
  reassured_ = now();
}

std::optional<StopCause> Watchdog::overdue() {
  const std::optional<StopCause> signalled = signalled_stop();
  if (!stopping_since_ && (signalled || end_expected_)) stopping_since_ = now();
  const double time = now() - deference_;
  if (time < reassured_ + patience_) return std::nullopt;
  if (time > end_ - kTeardownSeconds) return signalled.value_or(StopCause::time_limit);
  if (time > stopping_since_.value_or(time) + kSavingSeconds ||
      (!has_started_ && time > latest_start_)) {
    return signalled.value_or(StopCause::silence);
  }
  return std::nullopt;
}

void Watchdog::watch(const std::future<void>& released) {
  constexpr std::chrono::milliseconds kLook{100};
  constexpr double kSuspendedSeconds = 2;
  for (double looked = now(); released.wait_for(kLook) == std::future_status::timeout;) {
    // A job that was suspended as a whole has had no chance to answer.
    if (now() - std::exchange(looked, now()) > kSuspendedSeconds) reassure();
    if (const auto cause = overdue()) std::_Exit(give_up_(*cause));
  }
}

}  // namespace learnsweep::runner
