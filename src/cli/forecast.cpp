#include "cli/forecast.hpp"

#include "learnsweep/store/results_file.hpp"

namespace learnsweep::cli {

Forecast forecast_of(const Catalog& catalog, const Sweep& sweep, bool keep_state,
                     std::size_t ranks) {
  Forecast forecast{.ranks = ranks};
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

}  // namespace learnsweep::cli
