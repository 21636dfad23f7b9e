#include "cli/forecast.hpp"

#include <algorithm>

#include "learnsweep/store/results_file.hpp"
#include "store/precision.hpp"

namespace learnsweep::cli {

Forecast forecast_of(const Catalog& catalog, const Sweep& sweep, bool keep_state,
                     std::size_t ranks) {
  Forecast forecast{.ranks = ranks};
  forecast.demands.reserve(sweep.requests.size());
  for (const Request& request : sweep.requests) {
    const Setup setup(catalog, sweep.protocol, request);
    forecast.demands.push_back(
        demand_of(forecast.demands.size(), setup, request.replicas, keep_state));
    forecast.trajectories += request.replicas;
  }
  forecast.cost = cost_of(forecast.demands, {.ranks = ranks});
  forecast.file_bytes = predict_file_size(catalog, sweep, keep_state);
  return forecast;
}

std::optional<Forecast> greatest_forecast_of(const Catalog& catalog, const Sweep& sweep,
                                             bool keep_state, std::size_t ranks) {
  if (!has_precision(sweep.requests)) return std::nullopt;
  Sweep doubled = sweep;
  for (Request& request : doubled.requests)
    request.replicas = std::max(request.replicas, request.max_replicas);
  return forecast_of(catalog, doubled, keep_state, ranks);
}

}  // namespace learnsweep::cli
