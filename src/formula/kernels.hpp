#pragma once

#include <cstddef>

#include "formula/graph.hpp"

namespace learnsweep::formula {

/// One operation on up to kMaxLanes elements of padded arrays. `out` is none of the operands. No
/// element's bits depend on its neighbours.
struct Kernel {
  using Function = void (*)(std::size_t count, double* out, const double* a, const double* b,
                            const double* c);

  Function run;
  /// For one element, on the reference machine.
  double nanoseconds;
};

/// That of a constant or a variable copies `a`.
Kernel kernel_of(Op op);
/// a·b + c, with the two roundings of those operations.
Kernel::Function product_and_sum();

}  // namespace learnsweep::formula
