#pragma once

#include <string>

#include "learnsweep/models/input_law.hpp"

namespace learnsweep {

/// For `Process::why_no_flow`, with a law that does not close the flow.
inline std::string why_flow_is_open(const InputLaw& inputs) {
  // The size only has to be large enough for the variances to differ.
  return inputs.variances(2).empty()
             ? "the fields of these inputs do not become Gaussian as N grows"
             : "with correlated inputs the order parameters obey no closed equations";
}

}  // namespace learnsweep
