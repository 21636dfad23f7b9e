#pragma once

#include <string>
#include <vector>

#include "learnsweep/engines/setup.hpp"
#include "theory/checked_flow.hpp"

namespace learnsweep {

/// Where some of a flow's values miss the promised accuracy.
struct Shortfall {
  std::vector<std::string> names;  ///< empty if none does
  double since = 0;                ///< the first recording time at which one does
  double error = 0;                ///< the largest estimate

  void add(const std::string& name, double time, double its_error);
};

struct Accuracy {
  Shortfall lost;       ///< values that errors decide
  Shortfall inexact;    ///< with relative errors
  Shortfall small_eg;   ///< with absolute errors
  Shortfall scattered;  ///< values that are not linear in coordinates which scatter
  bool has_rough_variances = false;
  std::string first_gap;  ///< a sentence on the first value that was withheld with a reason
};

/// Sets the flow's columns at the recording time of that `index`, but for lost values, and notes
/// in `accuracy` what falls short.
void report_sample(const Flow& flow, const FlowSample& sample, const Setup& setup,
                   std::size_t index, Columns& columns, Accuracy& accuracy);

}  // namespace learnsweep
