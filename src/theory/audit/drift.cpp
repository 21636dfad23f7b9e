#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "theory/audit/conditions.hpp"

namespace learnsweep {
namespace {

/// High enough for a maximum over the thousand order parameters of a large committee.
constexpr double kSignificantErrors = 5;
/// The sample must be able to show a gap of this part of the flow.
constexpr double kCoarsestResolution = 0.1;
constexpr std::size_t kMostEffort = 8;

/// The mean increment less the flow, for one order parameter.
struct Gap {
  double size = 0;
  double error = 1e-300;
  /// The least gap that would have shown in any order parameter, over the size of the flow.
  double resolution = 0;

  [[nodiscard]] double errors() const { return size / error; }
};

/// The most significant gap.
Gap worst_gap(const Flow& flow, std::span<const Situation> places, StepProbe& probe,
              std::size_t effort) {
  Gap worst;
  double largest_error = 0;
  double largest_rate = 0;
  for (const Situation& place : places) {
    Order expected(place.order.size());
    flow.order_drift(probe.step_time(place.alpha), place.order, expected);
    largest_rate = std::max(largest_rate, norm(expected));
    Order sums(expected.size());
    Order squares(expected.size());
    double count = 0;
    const std::size_t wanted = effort * (probe.reduced() ? 400'000 : 30'000);
    probe.sample(place, probe.affordable(wanted), [&](auto increment) {
      for (std::size_t i = 0; i < sums.size(); ++i) {
        sums[i] += increment[i] - expected[i];
        squares[i] += std::pow(increment[i] - expected[i], 2);
      }
      ++count;
    });
    // An increment is N times a difference of rounded numbers.
    const double rounding = 1e-13 * probe.size() * (1 + norm(place.order));
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double mean = sums[i] / count;
      const double variance = std::max(squares[i] / count - mean * mean, 0.0);
      const Gap gap{std::abs(mean), std::sqrt(variance / count) + rounding};
      if (std::isnan(gap.errors())) return gap;
      if (gap.errors() >= worst.errors()) worst = gap;
      if (variance > 0) largest_error = std::max(largest_error, gap.error);
    }
  }
  if (largest_error > 0) worst.resolution = kSignificantErrors * largest_error / largest_rate;
  return worst;
}

}  // namespace

Verdict judge_drift(const Flow& flow, std::span<const Situation> places,
                    std::span<StepProbe* const> probes) {
  Verdict verdict{.evidence = {{"N"}, {"gap"}, {"gap_error"}}};
  std::vector<Gap> gaps;
  std::string table;
  for (StepProbe* probe : probes) {
    Gap gap = worst_gap(flow, places, *probe, 1);
    const double wanted = 1.5 * std::pow(gap.resolution / kCoarsestResolution, 2);
    if (probe == probes.back() && gap.resolution > kCoarsestResolution && wanted <= kMostEffort)
      gap = worst_gap(flow, places, *probe, static_cast<std::size_t>(std::ceil(wanted)));
    gaps.push_back(gap);
    verdict.evidence[0].values.push_back(probe->size());
    verdict.evidence[1].values.push_back(gap.size);
    verdict.evidence[2].values.push_back(gap.error);
    table += fmt::format("{}{:.2g} +- {:.1g} at N = {}", table.empty() ? "" : ", ", gap.size,
                         gap.error, probe->size());
  }

  const Gap& last = gaps.back();
  const Gap& before = gaps[gaps.size() - 2];
  if (std::isnan(last.errors())) {
    verdict.explanation =
        "The mean increment could not be compared with the flow, since one of them is not finite.";
    return verdict;
  }
  const bool vanished = last.errors() < kSignificantErrors;
  const double falling =
      before.size * std::pow(probes[probes.size() - 2]->size() / probes.back()->size(), 0.75);
  const bool was_clear = before.errors() >= kSignificantErrors;
  std::string_view finding = "falls, but too slowly to tell whether it vanishes";
  if (!vanished && !(was_clear && last.size < 0.5 * before.size)) {
    verdict.holds = false;
    finding = "does not fall with N";
  } else if (last.resolution > kCoarsestResolution) {
    finding = "is hidden by a sampling error that is too large beside the flow";
  } else if (vanished || last.size < falling + 3 * last.error) {
    verdict.holds = true;
    finding = vanished ? "ends within its sampling error" : "falls with N";
  }
  verdict.explanation =
      fmt::format("The gap between the mean increment and the flow {}: {}.", finding, table);
  return verdict;
}

}  // namespace learnsweep
