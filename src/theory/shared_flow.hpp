#pragma once

#include <memory>
#include <vector>

#include "learnsweep/theory/predict.hpp"
#include "theory/checked_flow.hpp"
#include "theory/validity.hpp"

namespace learnsweep {

/// The times at which a point's theory is wanted: those of its steps.
std::vector<double> theory_times(const Setup& setup);

/// The last flow that was solved, for the next point that has the same.
class SharedFlow {
 public:
  /// What `solve_checked` or `solve_map` gives. `flow` is that of `setup`.
  const CheckedFlow& solution(const Setup& setup, const Flow& flow,
                              const std::vector<double>& times, const Interruption& interruption);
  /// What `departures` gives for that solution.
  Withheld departure(const Process& process, const Flow& flow, const Interruption& interruption);

 private:
  [[nodiscard]] bool serves(const Setup& setup, const Flow& flow,
                            const std::vector<double>& times) const;

  Point keys_;
  std::shared_ptr<const Process> process_;  ///< null while there is no solution
  std::vector<double> times_;
  CheckedFlow solution_;
  /// Systems of this size and above are known to follow it.
  double followed_from_ = std::numeric_limits<double>::infinity();
};

}  // namespace learnsweep
