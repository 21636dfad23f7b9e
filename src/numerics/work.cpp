#include "numerics/work.hpp"

#include <utility>

namespace learnsweep {
namespace {

constexpr double kWorkBetweenInterruptions = 2e6;

thread_local const std::function<void()>* threads_interruption = nullptr;
thread_local double work_since_interruption = 0;

}  // namespace

InterruptibleAverages::InterruptibleAverages(const std::function<void()>& interruption)
    : outer_(std::exchange(threads_interruption, &interruption)) {}

InterruptibleAverages::~InterruptibleAverages() {
  threads_interruption = outer_;
}

void note_work(double nanoseconds) {
  work_since_interruption += nanoseconds;
  if (work_since_interruption < kWorkBetweenInterruptions) return;
  work_since_interruption = 0;
  if (threads_interruption != nullptr && *threads_interruption) (*threads_interruption)();
}

void WorkBudget::spend(double nanoseconds) {
  note_work(nanoseconds);
  left_ -= nanoseconds;
  if (left_ < 0) throw AverageGivenUp();
}

}  // namespace learnsweep
