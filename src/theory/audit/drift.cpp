#include <cmath>

#include <fmt/format.h>

#include "theory/audit/conditions.hpp"

namespace learnsweep {
namespace {

/// High enough for a maximum over the thousand order parameters of a large committee.
constexpr double kSignificantErrors = 5;

/// The mean increment less the flow, for one order parameter.
struct Gap {
  double size = 0;
  double error = 1e-300;

  [[nodiscard]] double errors() const { return size / error; }
};

/// The most significant gap.
Gap worst_gap(const Flow& flow, std::span<const Situation> places, StepProbe& probe) {
  Gap worst;
  for (const Situation& place : places) {
    Order expected(place.order.size());
    flow.order_drift(probe.step_time(place.alpha), place.order, expected);
    Order sums(expected.size());
    Order squares(expected.size());
    double count = 0;
    probe.sample(place, probe.affordable(probe.reduced() ? 400'000 : 30'000), [&](auto increment) {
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
    }
  }
  return worst;
}

}  // namespace

Verdict judge_drift(const Flow& flow, std::span<const Situation> places,
                    std::span<StepProbe* const> probes) {
  Verdict verdict{.evidence = {{"N"}, {"gap"}, {"gap_error"}}};
  std::vector<Gap> gaps;
  std::string table;
  for (StepProbe* probe : probes) {
    const Gap gap = gaps.emplace_back(worst_gap(flow, places, *probe));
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
  const bool falling = last.size < 0.5 * before.size && before.errors() >= kSignificantErrors;
  verdict.holds = vanished || falling;
  verdict.explanation = fmt::format("The gap between the mean increment and the flow {}: {}.",
                                    vanished ? "ends within its sampling error"
                                             : (falling ? "falls with N" : "does not fall with N"),
                                    table);
  return verdict;
}

}  // namespace learnsweep
