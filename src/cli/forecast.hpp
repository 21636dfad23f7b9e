#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "learnsweep/runner/scheduler.hpp"
#include "learnsweep/sweep/sweep.hpp"

namespace learnsweep::cli {

/// What a whole sweep would take, from an empty results file.
struct Forecast {
  std::vector<Demand> demands;  ///< one for each request
  std::uint64_t trajectories = 0;
  double file_bytes = 0;
  std::size_t ranks = 1;
  SweepCost cost;  ///< on that many ranks
};

Forecast forecast_of(const Catalog& catalog, const Sweep& sweep, bool keep_state,
                     std::size_t ranks);

/// The same if every point doubles up to its `max_replicas`. Nothing if none has a precision.
std::optional<Forecast> greatest_forecast_of(const Catalog& catalog, const Sweep& sweep,
                                             bool keep_state, std::size_t ranks);

}  // namespace learnsweep::cli
