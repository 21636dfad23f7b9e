#pragma once

#include <exception>
#include <functional>

// Long averages count their work, in nanoseconds on the reference machine. Unlike a clock, that
// makes them give up at the same place in every run.

namespace learnsweep {

/// While it lives, this thread's averages call `interruption` every few milliseconds, and pass on
/// what it throws. They lie too deep among the models to be handed it.
class InterruptibleAverages {
 public:
  explicit InterruptibleAverages(const std::function<void()>& interruption);
  InterruptibleAverages(const InterruptibleAverages&) = delete;
  InterruptibleAverages& operator=(const InterruptibleAverages&) = delete;
  ~InterruptibleAverages();

 private:
  const std::function<void()>* outer_;
};

/// Calls the interruption if that is due.
void note_work(double nanoseconds);

/// Thrown within an average that will have no value, and caught where it began.
struct AverageGivenUp : std::exception {};

/// The work that one average may take.
class WorkBudget {
 public:
  /// As `note_work`, and throws AverageGivenUp once nothing is left.
  void spend(double nanoseconds);

 private:
  double left_ = 1e10;
};

}  // namespace learnsweep
