#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/store/results_reader.hpp"

// What `summary` says of `alpha_stop`. A finished run that never stopped is censored: its time is
// only known to lie beyond the point's last. A run that diverged never stops either.
// The time of one that failed is unknown, and the others are no fair sample, so its point has none.

namespace learnsweep::cli {

/// Ascending, of the runs that have stopped. Both arguments are by replica.
std::vector<double> stop_times(std::span<const double> stops, std::span<const Status> statuses);

/// The columns that describe each point's distribution, and how its median grows with N.
class StopColumns {
 public:
  /// `written` has formulas in place of numbers, so that points with `batch: sqrt(N)` differ in N
  /// alone. It may lack points.
  StopColumns(const ResultsReader& results, const std::map<Point, Point>& written);

  /// Both have a comma before each field.
  [[nodiscard]] static std::string heading();
  [[nodiscard]] std::string fields(std::size_t point) const;

 private:
  std::map<std::size_t, std::vector<double>> numbers_;  ///< by point
};

}  // namespace learnsweep::cli
