#pragma once

#include "learnsweep/models/flow.hpp"
#include "learnsweep/numerics/ode.hpp"

namespace learnsweep {

/// `flow` must outlive the problem.
inline OdeProblem flow_problem(const Flow& flow) {
  return {.rate = [&flow](double alpha, auto at, auto rate) { flow.drift(alpha, at, rate); },
          .start = flow.start(),
          .scales =
              [&flow](auto at, auto scales) {
                flow.smooth_scales(at, scales);
                for (double& scale : scales) scale *= 1e-4;
              }};
}

}  // namespace learnsweep
