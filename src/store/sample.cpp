#include "store/sample.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>

namespace learnsweep {
namespace {

// The carriers, (Σd²)² / Σd⁴ for the deviations d, count the values that make up the variance. Few
// of them alone prove nothing, since a normal sample has only n/3. A sample that has missed its
// tail is still lopsided, though: the values on one side of the median lie much further out. The
// Python package has the same numbers, and the calibration tests hold both to them.
constexpr double kLopsided = 4;
constexpr double kFewCarriers = 16;
/// Where most values are the least, as with rare mistakes on a test set, the others are counts.
constexpr double kFewEvents = 6;
/// Lone outliers beside a tidy bulk leave the sample balanced.
constexpr double kLoneCarriers = 3;
constexpr double kLoneShare = 1.0 / 16;
constexpr double kRoundingSpread = 1e-11;

double median_of(std::span<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return std::midpoint(*std::max_element(values.begin(), middle), *middle);
}

}  // namespace

SampleStatistics::SampleStatistics(std::span<double> values) {
  if (values.empty()) return;
  const auto count = static_cast<double>(values.size());
  median = median_of(values);
  double above = 0;
  double below = 0;
  // In units of the widest deviation, no power overflows.
  double unit = std::numeric_limits<double>::min();
  for (const double value : values) {
    above += std::max(value - median, 0.0) / count;
    below += std::max(median - value, 0.0) / count;
    unit = std::max(unit, std::abs(value - median));
  }
  mean = median + (above - below);
  if (values.size() == 1) return;

  double second = 0;
  double fourth = 0;
  for (const double value : values) {
    const double deviation = (value - mean) / unit;
    second += deviation * deviation;
    fourth += (deviation * deviation) * (deviation * deviation);
  }
  variance = second / (count - 1) * unit * unit;
  const bool is_lopsided = std::max(above, below) > kLopsided * std::min(above, below);
  const double few = std::min(above, below) == 0 ? kFewEvents
                     : is_lopsided               ? kFewCarriers
                                                 : std::min(kLoneCarriers, kLoneShare * count);
  has_heavy_tail = second * second < few * fourth && values.size() >= kFewestJudged &&
                   unit > kRoundingSpread * std::abs(median);
  if (!has_heavy_tail) error = unit * std::sqrt(second / (count - 1) / count);
}

}  // namespace learnsweep
