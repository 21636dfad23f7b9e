#pragma once

#include <optional>

namespace learnsweep::runner {

/// What some threads have done so far. The estimates of the theory and of the trajectories err by
/// different factors, so the two are kept apart.
struct Effort {
  struct Part {
    double estimated = 0;  ///< the estimated seconds of the work that is done
    double spent = 0;      ///< the seconds that it really took
  };

  Part theory;
  Part trajectories;
  double longest_left = 0;  ///< of the blocks under way, by their own pace

  [[nodiscard]] double estimated() const { return theory.estimated + trajectories.estimated; }
  void add(bool is_theory, Part part);
  Effort& operator+=(const Effort& other);
};

/// `effort` is that of all ranks in the `elapsed` time. The totals are the estimated seconds of the
/// whole run. There is no answer at the very start.
std::optional<double> time_left(const Effort& effort, double elapsed, double total_theory,
                                double total_trajectories);

}  // namespace learnsweep::runner
