#include "theory/validity.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include <fmt/format.h>

#include "models/likelihoods/tail_caveat.hpp"
#include "theory/follower.hpp"

namespace learnsweep {
namespace {

/// A deviation of up to this over N is an ordinary effect of a finite size.
constexpr double kOrdinaryDeviation = 25;
/// Before this, a plain flow is still near its start, where a few steps are a large part of all.
constexpr double kFirstProbe = 0.125;
constexpr double kProbesPerDoubling = 4;
/// Smaller differences may be the solver's.
constexpr double kUnresolved = 1e-9;

using Gauges = std::array<double, 2>;

Gauges gauges_at(const Flow& flow, double time, std::span<const double> at) {
  static const std::array wanted{Quantity{.name = "eg"}, Quantity{.name = "q"}};
  Columns columns = blank_columns(wanted, 1);
  flow.report_at(time, at, Recorder(wanted, columns, 0));
  return {columns[0][0], columns[1][0]};
}

double first_probe(const Flow& flow) {
  return flow.stride() > 0 ? flow.stride() : kFirstProbe;
}

double probe(double number) {
  return std::exp2(number / kProbesPerDoubling);
}

Withheld departure_at(double time, const char* cause) {
  return {time, fmt::format("The theory is withheld from alpha = {:.4g}: {}.", time, cause)};
}

/// For a flow that has no estimate of its own: where it has magnified its fluctuations.
Withheld first_instability(const Flow& flow, const CheckedFlow& solution,
                           std::span<const double> times, double size) {
  for (std::size_t i = 0; i < solution.samples.size(); ++i) {
    const auto& [at, covariance] = solution.samples[i].own;
    std::vector<double> sizes(at.size());
    flow.magnitudes(at, sizes);
    for (std::size_t n = 0; n < at.size() && !covariance.empty(); ++n) {
      if (covariance[n * (at.size() + 1)] >
          kLargestDeviation * size * (sizes[n] * sizes[n] + at[n] * at[n]))
        return departure_at(times[i], "the flow is too unstable for runs of this N to follow it");
    }
  }
  return {};
}

}  // namespace

double judged_size(const Process& process) {
  return std::max(static_cast<double>(process.size()), kOrdinaryDeviation / kLargestDeviation);
}

std::string doubt_of_tails(const Process& process) {
  if (process.theory_caveat().find(kNoiseSpoilsTheory) != std::string::npos)
    return kNoiseSpoilsTheory;
  // The fields' variance falls short by this share, and eg and q answer with up to twice as much.
  if (2 * process.inputs().tail_share(judged_size(process)) > kLargestDeviation) {
    return "The theory is withheld: these inputs have such heavy tails that runs of this N are "
           "not within 1% of the Gaussian limit.";
  }
  return "";
}

std::vector<double> with_probes(const Process& process, const Flow& flow,
                                std::span<const double> times) {
  std::vector<double> probes;
  if (!times.empty() && flow.at_finite_size(judged_size(process), 1)) {
    for (auto number = static_cast<int>(kProbesPerDoubling * std::log2(first_probe(flow)));
         probe(number) < times.back(); ++number)
      probes.push_back(probe(number));
  }
  std::vector<double> all;
  std::ranges::set_union(times, probes, std::back_inserter(all));
  return all;
}

Withheld first_doubt(const Flow& flow, const CheckedFlow& solution, std::span<const double> times) {
  for (std::size_t i = 0; i < solution.samples.size(); ++i) {
    if (times[i] == 0) continue;
    std::string doubt = flow.doubt(times[i], solution.samples[i].own.at);
    if (!doubt.empty())
      return {times[i], fmt::format("{} (From alpha = {:.4g}.)", doubt, times[i])};
  }
  return {};
}

Withheld first_departure(const Process& process, const Flow& flow, const CheckedFlow& solution,
                         std::span<const double> times, const Interruption& interruption) {
  const double size = judged_size(process);
  const std::array sides{flow.at_finite_size(size, -1), flow.at_finite_size(size, 1)};
  if (!sides[0] || !sides[1]) return first_instability(flow, solution, times, size);
  if (solution.samples.empty()) return {};
  const std::vector<double> jumps = flow.jumps_until(times.back());
  const Follower::Care care{flow.drift_seconds() < 1e-4 ? 1e-6 : 1e-5, 1e-2};
  std::array followers{Follower(*sides[0], jumps, care, interruption),
                       Follower(*sides[1], jumps, care, interruption)};
  constexpr const char* kCause =
      "the finite steps and the fluctuations of runs of this N would change it by more than 1%";

  std::vector<Gauges> own;
  for (std::size_t i = 0; i < solution.samples.size(); ++i) {
    const double time = times[i];
    own.push_back(gauges_at(flow, time, solution.samples[i].own.at));
    if (time < first_probe(flow)) continue;
    Gauges mean{};
    for (std::size_t side = 0; side < 2; ++side) {
      Follower& follower = followers.at(side);
      if (!follower.reach(time)) {
        // One that merely cannot be solved any further has shown no departure up to there.
        return follower.end() == OdeEnd::blown_up ? departure_at(time, kCause) : Withheld();
      }
      const Gauges values = gauges_at(*sides.at(side), time, follower.at(time));
      for (std::size_t n = 0; n < mean.size(); ++n) mean.at(n) += values.at(n) / 2;
    }
    const double before = probe(std::floor(kProbesPerDoubling * std::log2(time) - 0.5));
    const auto earlier =
        static_cast<std::size_t>(std::ranges::lower_bound(times, before) - times.begin());
    for (std::size_t n = 0; n < mean.size(); ++n) {
      const double value = own[i].at(n);
      // Where a value changes exponentially, an ordinary error in its rate adds up.
      const double power = std::abs(std::log(value / own[earlier].at(n))) / std::log(time / before);
      const double allowed =
          std::max(kLargestDeviation, std::isfinite(power) ? power * kOrdinaryDeviation / size : 0);
      const double gap = std::abs(mean.at(n) - value);
      if (gap > kUnresolved && !(std::abs(std::log(mean.at(n) / value)) <= allowed))
        return departure_at(time, kCause);
    }
  }
  return {};
}

bool describe_the_same(double time, const Flow& first, std::span<const double> at_first,
                       const Flow& second, std::span<const double> at_second) {
  // A variance goes as the square.
  return std::ranges::equal(gauges_at(first, time, at_first), gauges_at(second, time, at_second),
                            [](double a, double b) {
                              return !(std::abs(a - b) > kLargestDeviation / 2 * a + kUnresolved);
                            });
}

}  // namespace learnsweep
