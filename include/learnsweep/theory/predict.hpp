#pragma once

#include "learnsweep/engines/setup.hpp"

namespace learnsweep {

/// One column for each of `setup.predictions`, at `setup.steps`. It takes some milliseconds for a
/// typical point, and may run on any thread.
Columns predict(const Setup& setup);

}  // namespace learnsweep
