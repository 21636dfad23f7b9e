#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "learnsweep/models/keys.hpp"
#include "learnsweep/models/process.hpp"

namespace learnsweep::stability {

/// A numeric key of a point, to be moved away from its `value`.
struct VariedKey {
  const KeySpec* key;
  double value;  ///< NaN if the point has none
  /// The point's model at another value. It may throw a Refusal.
  std::function<std::shared_ptr<const Process>(double)> build;
};

/// A fixed point that a flow visits. The note says why a number is NaN or inaccurate.
struct Row {
  double alpha = NAN;
  double eg = NAN;
  double growth = NAN;
  double critical = NAN;
  std::string note;
};

/// In the order of the visits; or one row with only a note, if there are none. `varied` may be
/// null. It may run on any thread.
std::vector<Row> rows_of(const Process& process, const VariedKey* varied);

}  // namespace learnsweep::stability
