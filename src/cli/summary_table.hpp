#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string_view>

#include "learnsweep/store/results_reader.hpp"

namespace learnsweep::cli {

inline constexpr std::size_t kSummaryValuesAtOnce = std::size_t{1} << 20;

/// How many of the table's fields are empty although runs have values there.
struct Withheld {
  std::size_t means = 0;   ///< other runs had stopped or diverged
  std::size_t errors = 0;  ///< a few runs carry the sum
};

/// Gives `print` the CSV of the ensemble statistics, a row for each point and time. It holds about
/// `values_at_once` numbers of each observable, or an eighth of a point's if that is more.
/// `written` is for `StopColumns`.
Withheld write_summary(const ResultsReader& results,
                       const std::function<void(std::string_view)>& print,
                       std::size_t values_at_once = kSummaryValuesAtOnce,
                       const std::map<Point, Point>& written = {});

}  // namespace learnsweep::cli
