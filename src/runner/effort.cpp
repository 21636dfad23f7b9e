#include "runner/effort.hpp"

#include <algorithm>

namespace learnsweep::runner {
namespace {

/// Until a part has had a few moments of work, its estimate is taken at face value.
double core_seconds_left(const Effort::Part& part, double total) {
  constexpr double kPriorSeconds = 0.02;
  return std::max(0.0, total - part.estimated) * (part.spent + kPriorSeconds) /
         (part.estimated + kPriorSeconds);
}

}  // namespace

void Effort::add(bool is_theory, Part part) {
  Part& sum = is_theory ? theory : trajectories;
  sum.estimated += part.estimated;
  sum.spent += part.spent;
}

Effort& Effort::operator+=(const Effort& other) {
  add(true, other.theory);
  add(false, other.trajectories);
  longest_left = std::max(longest_left, other.longest_left);
  return *this;
}

std::optional<double> time_left(const Effort& effort, double elapsed, double total_theory,
                                double total_trajectories) {
  if (effort.estimated() <= 0 || elapsed <= 0.3) return std::nullopt;
  const double busy_threads = (effort.theory.spent + effort.trajectories.spent) / elapsed;
  const double core_seconds = core_seconds_left(effort.theory, total_theory) +
                              core_seconds_left(effort.trajectories, total_trajectories);
  return std::max(core_seconds / busy_threads, effort.longest_left);
}

}  // namespace learnsweep::runner
