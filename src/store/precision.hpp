#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/store/results_reader.hpp"

// The rule by which replicas double. It looks only at finished points, and sums in the order of the
// replicas, so its decisions depend neither on the ranks nor on stops.

namespace learnsweep {

bool has_precision(std::span<const Request> requests);

/// Whether the point's runs end on a condition, and so have an `alpha_stop`.
bool has_stops(const Layout& layout, std::size_t point);

/// How far a point is from its `precision`.
struct Standing {
  enum class State : std::uint8_t {
    reached,
    unfinished,  ///< some of its replicas are pending or have failed
    doubling,    ///< it is due for more replicas
    at_limit,    ///< it has its `max_replicas`
    no_values,   ///< so many replicas have given none that more are not tried
    lost_runs    ///< some diverged or never stopped, which more replicas would not mend
  };

  std::size_t point = 0;
  State state = State::unfinished;
  std::string quantity;  ///< eg or alpha_stop
  std::uint64_t finished = 0;
  std::uint64_t values = 0;  ///< the finite ones among the finished replicas
  std::uint64_t lost = 0;    ///< those that diverged, or never met their `until`
  bool has_heavy_tail = false;
  /// The relative standard error of the mean; NaN wherever `summary` has none.
  double error = std::numeric_limits<double>::quiet_NaN();
  std::uint64_t next_replicas = 0;  ///< twice as many if it is doubling, and else those that it has
};

/// By the `precision` and `max_replicas` of `wanted`.
Standing standing_of(const ResultsReader& results, std::size_t point, const Request& wanted);
/// Of all points that have a precision.
std::vector<Standing> standings_of(const ResultsReader& results);

/// "the relative error of eg is 0.031 and should be 0.02, after 128 of at most 512 replicas"
std::string describe_standing(const Standing& standing, const Request& request);

}  // namespace learnsweep
