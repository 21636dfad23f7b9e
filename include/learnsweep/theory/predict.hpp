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

class SharedFlow;

/// Gives what `predict_with_note` does. Points that follow each other and differ only in N share
/// one solution of their flow. One thread uses it at a time.
class Predictor {
 public:
  Predictor();
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;
  ~Predictor();

  Prediction operator()(const Setup& setup, const Interruption& interruption = {});

 private:
  std::unique_ptr<SharedFlow> shared_;
};

/// Equal for points that are likely to share a solution; 0 for one that cannot.
std::size_t flow_family(const Setup& setup);

/// The note as far as it is known without solving: why there is no flow, or what limits it.
std::string theory_outlook(const Setup& setup);

/// Roughly how long `predict` takes on the machine at hand. Another point may have solved its flow.
double theory_seconds(const Setup& setup, bool is_flow_solved = false);

}  // namespace learnsweep
