#include "cli/stop_times.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "models/measure/condition.hpp"
#include "store/addressing.hpp"
#include "store/precision.hpp"
#include "store/sample.hpp"
#include "text/csv.hpp"

namespace learnsweep::cli {
namespace {

constexpr std::array kStopSuffixes{
    "n",   "censored",     "mean",  "sem",         "restricted_mean", "q25",           "median",
    "q75", "median_error", "slope", "slope_error", "exponent",        "exponent_error"};

/// All censored runs of a point end together, so Kaplan and Meier's estimate is the plain share.
struct StopDistribution {
  std::vector<double> times;
  std::uint64_t runs;  ///< with those that never stopped
  double last_time;
  const Point& keys;

  /// Counting from 0. NaN if that run never stopped, or there is none.
  [[nodiscard]] double ranked(double rank) const {
    return rank >= 0 && rank < static_cast<double>(times.size())
               ? times[static_cast<std::size_t>(rank)]
               : kUnset;
  }

  [[nodiscard]] double quantile(double share) const {
    const double rank = share * static_cast<double>(runs);
    return std::midpoint(ranked(std::ceil(rank) - 1), ranked(std::floor(rank)));
  }

  /// The number of runs before the true median is binomial, with a standard deviation of √runs / 2.
  /// The runs at the ends of its 99% interval give the scale, as in the Python package.
  [[nodiscard]] double median_error() const {
    constexpr double kMargin = 2.5758293035489004;
    constexpr std::uint64_t kFewestRuns = 5;
    if (runs < kFewestRuns) return kUnset;
    const auto count = static_cast<double>(runs);
    const double low = std::max(std::floor((count - 1 - kMargin * std::sqrt(count)) / 2), 0.0);
    const double high = count - 1 - low;
    const double per_rank = (ranked(high) - ranked(low)) / (high - low);
    return std::hypot(per_rank * std::sqrt(count) / 2, stop_resolution(keys, quantile(0.5)) / 2);
  }

  /// As `kStopSuffixes`, up to the error of the median.
  [[nodiscard]] std::vector<double> numbers() const {
    std::vector<double> cut = times;
    cut.resize(runs, last_time);
    const SampleStatistics restricted(cut);
    const bool all = times.size() == runs;
    return {static_cast<double>(times.size()),
            static_cast<double>(runs - times.size()),
            all ? restricted.mean : kUnset,
            all ? restricted.error : kUnset,
            restricted.mean,
            quantile(0.25),
            quantile(0.5),
            quantile(0.75),
            median_error()};
  }
};

StopDistribution stop_distribution(const ResultsReader& results, std::size_t point) {
  const Request& request = results.layout().requests[point];
  const std::vector<Status> statuses = results.statuses(point);
  const Counts counts = count_statuses(statuses);
  const double size = request.point.number("N");
  const std::int64_t steps =
      results.steps(point).at(times_of(results.layout().protocol, request) - 1);
  return {stop_times(results.values("alpha_stop", point, 0, 1), statuses),
          counts.done + counts.diverged, static_cast<double>(steps) / size, request.point};
}

struct MedianAtSize {
  std::size_t point;
  double size;
  double median;
  double error;
};

/// The rest of `kStopSuffixes`. Different sizes have independent random numbers.
std::array<double, 4> growth_between(const MedianAtSize& small, const MedianAtSize& large) {
  const double span = std::log(large.size / small.size);
  const bool positive = small.median > 0 && large.median > 0;
  return {(large.median - small.median) / span, std::hypot(large.error, small.error) / span,
          positive ? std::log(large.median / small.median) / span : kUnset,
          positive ? std::hypot(large.error / large.median, small.error / small.median) / span
                   : kUnset};
}

}  // namespace

std::vector<double> stop_times(std::span<const double> stops, std::span<const Status> statuses) {
  std::vector<double> times;
  for (std::size_t replica = 0; replica < stops.size(); ++replica) {
    if (statuses[replica] == Status::done && std::isfinite(stops[replica]))
      times.push_back(stops[replica]);
  }
  std::ranges::sort(times);
  return times;
}

StopColumns::StopColumns(const ResultsReader& results, const std::map<Point, Point>& written) {
  const Layout& layout = results.layout();
  std::map<Point, std::vector<MedianAtSize>> families;
  for (std::size_t point = 0; point < layout.requests.size(); ++point) {
    if (!has_stops(layout, point) || count_statuses(results.statuses(point)).failed > 0) continue;
    const StopDistribution distribution = stop_distribution(results, point);
    numbers_[point] = distribution.numbers();
    const Point& keys = layout.requests[point].point;
    const auto spelt = written.find(keys);
    families[(spelt != written.end() ? spelt->second : keys).with("N", 0.0)].push_back(
        {point, keys.number("N"), distribution.quantile(0.5), distribution.median_error()});
  }
  for (auto& [keys, sizes] : families) {
    std::ranges::stable_sort(sizes, {}, &MedianAtSize::size);
    for (std::size_t i = 1; i < sizes.size(); ++i) {
      if (sizes[i].size == sizes[i - 1].size) continue;
      for (const double number : growth_between(sizes[i - 1], sizes[i]))
        numbers_[sizes[i].point].push_back(number);
    }
  }
}

std::string StopColumns::heading() {
  std::string text;
  for (const char* suffix : kStopSuffixes) text += fmt::format(",alpha_stop_{}", suffix);
  return text;
}

std::string StopColumns::fields(std::size_t point) const {
  const auto found = numbers_.find(point);
  std::vector<double> numbers = found != numbers_.end() ? found->second : std::vector<double>();
  numbers.resize(kStopSuffixes.size(), kUnset);
  std::string text;
  for (const double number : numbers) text.append(",").append(csv_number(number));
  return text;
}

}  // namespace learnsweep::cli
