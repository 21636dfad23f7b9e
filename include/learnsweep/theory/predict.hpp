#pragma once

#include "learnsweep/engines/setup.hpp"

namespace learnsweep {

/// One column for each of `setup.predictions`, at `setup.steps`. It takes some milliseconds for a
/// typical point, and may run on any thread. A stiff flow takes far longer, so it calls
/// `interruption` at each step, and passes on what that throws.
Columns predict(const Setup& setup, const Interruption& interruption = {});

struct Prediction {
  Columns columns;
  /// Why there is no theory or it ends early, or how accurate it is if that is worse than 10⁻⁵.
  std::string note;
};

/// The same, with its note.
Prediction predict_with_note(const Setup& setup, const Interruption& interruption = {});

/// The note as far as it is known without solving: why there is no flow, or what limits it.
std::string theory_outlook(const Setup& setup);

/// Roughly how long `predict` takes, on the reference machine.
double theory_seconds(const Setup& setup);

}  // namespace learnsweep
