#pragma once

#include <optional>
#include <string_view>

#include "runner/messages.hpp"

namespace learnsweep::runner {

/// From now on USR1, TERM, INT and HUP are only noted. A second INT still ends the process, and
/// an ignored HUP stays ignored.
void catch_stop_signals();
/// The first of them that came.
std::optional<StopCause> signalled_stop();

/// The time that a run was given.
struct Allowance {
  double start = 0;  ///< on the clock of `now`
  double seconds = 0;

  [[nodiscard]] double end() const { return start + seconds; }
};

/// "the time limit"
std::string_view describe(StopCause cause);

/// How long before the end of `allowed_seconds` a run must begin to stop, if all its ranks
/// together have this much to save. It leaves at least half of the time for work.
double stop_margin(double allowed_seconds, double bytes_to_save);

/// When a stop that begins at `time` no longer waits for ranks that answer but are not through.
double stop_deadline(StopCause cause, double time, const Allowance& allowance,
                     double bytes_to_save);

/// mpirun takes this long to end a job in which a rank is silent.
inline constexpr double kTeardownSeconds = 3;

}  // namespace learnsweep::runner
