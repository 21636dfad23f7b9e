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
/// The same for each factor of e by which a value changes, unless it diverges.
constexpr double kOrdinaryRateError = 10;
constexpr double kFirstProbe = 1.0 / 64;
constexpr double kProbesPerDoubling = 4;
/// Smaller differences may be the solver's. The error of several students is a sum that cancels.
constexpr double kUnresolved = 1e-9;
constexpr double kUnresolvedInSum = 1e-7;

/// With an error this small, the student equals its teacher.
constexpr double kPerfect = 1e-12;

using Indicators = std::array<double, 2>;

Indicators indicators_at(const Flow& flow, double time, std::span<const double> at) {
  static const std::array wanted{Quantity{.name = "eg"}, Quantity{.name = "q"}};
  Columns columns = blank_columns(wanted, 1);
  flow.report(time, at, Recorder(wanted, columns, 0));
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

constexpr const char* kLeft = "runs of this N leave the flow, through their steps or fluctuations";

/// The largest difference of two lists of order parameters, over the size of the first.
double relative_distance(std::span<const double> own, std::span<const double> other) {
  double size = 0;
  double distance = 0;
  for (std::size_t i = 0; i < own.size(); ++i) {
    size = std::max({size, std::abs(own[i]), std::sqrt(std::abs(own[i]))});
    distance = std::max(distance, std::abs(own[i] - other[i]));
  }
  return distance / size;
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

Withheld departures(const Process& process, const Flow& flow, const CheckedFlow& solution,
                    std::span<const double> times, const Interruption& interruption) {
  const double size = judged_size(process);
  const std::array sides{flow.at_finite_size(size, -1), flow.at_finite_size(size, 1)};
  if (!sides[0] || !sides[1]) return first_instability(flow, solution, times, size);
  if (solution.samples.empty()) return {};
  const std::vector<double> jumps = flow.jumps(times.back());
  const Follower::Care care =
      flow.drift_seconds() < 1e-4 ? Follower::Care{1e-6, 1e-2} : Follower::Care{2e-5, 3e-2, false};
  double seconds_left = kFollowingSeconds - solution.following_seconds;
  std::array followers{Follower(*sides[0], jumps, care, interruption, seconds_left),
                       Follower(*sides[1], jumps, care, interruption, seconds_left)};
  Withheld found;
  const auto end_at = [&](double time, const char* cause) {
    Withheld ending = departure_at(time, cause);
    ending.gaps = found.gaps;
    ending.variance_gaps = found.variance_gaps;
    return ending;
  };

  std::vector<Indicators> own;
  bool is_at_rest = false;
  for (std::size_t i = 0; i < solution.samples.size(); ++i) {
    const double time = times[i];
    own.push_back(indicators_at(flow, time, solution.samples[i].own.at));
    if (time == 0) continue;
    if (is_at_rest) {
      // Only rounding is left to follow, until something changes.
      is_at_rest = own[i][0] < kPerfect && std::abs(own[i][1] - own[i - 1][1]) < kUnresolvedInSum;
      if (is_at_rest) continue;
      const auto jump = std::ranges::lower_bound(jumps, times[i - 1]);
      for (Follower& follower : followers)
        follower.rest_until(jump != jumps.end() && *jump < time ? *jump : times[i - 1]);
    }
    const std::vector<double> order = flow.order_parameters(solution.samples[i].own.at);
    std::vector<double> mean_order(order.size());
    Indicators mean{};
    for (std::size_t side = 0; side < 2; ++side) {
      Follower& follower = followers.at(side);
      if (!follower.reach(time)) {
        if (follower.end() == OdeEnd::blown_up) return end_at(time, "runs of this N diverge");
        // With nothing to show that it has come back, a departure lasts.
        if (i > 0 && !found.gaps.empty() && found.gaps.back() == times[i - 1])
          return end_at(time, kLeft);
        if (seconds_left < 0) return end_at(time, "checking it further would take too long");
        return found;
      }
      const std::vector<double> at = follower.at(time);
      const std::vector<double> its_order = sides.at(side)->order_parameters(at);
      // Runs that differ so much may well end in different states.
      if (!found.gaps.empty() && relative_distance(order, its_order) > std::sqrt(kLargestDeviation))
        return end_at(time, kLeft);
      for (std::size_t n = 0; n < order.size(); ++n) mean_order[n] += its_order[n] / 2;
      const Indicators values = indicators_at(*sides.at(side), time, at);
      for (std::size_t n = 0; n < mean.size(); ++n) mean.at(n) += values.at(n) / 2;
    }
    const double before = probe(std::floor(kProbesPerDoubling * std::log2(time) - 0.5));
    const Indicators& earlier =
        own[static_cast<std::size_t>(std::ranges::lower_bound(times, before) - times.begin())];
    const auto departs = [&](std::size_t n) {
      const double value = own[i].at(n);
      // Where a value changes exponentially, an ordinary error in its rate adds up.
      const double power = std::abs(std::log(value / earlier.at(n))) / std::log(time / before);
      const bool counts = std::isfinite(power) && before >= first_probe(flow) && value < 10;
      const double ordinary =
          (kOrdinaryDeviation + (counts ? kOrdinaryRateError * power : 0)) / size;
      return std::abs(mean.at(n) - value) >
                 (process.students() > 1 ? kUnresolvedInSum : kUnresolved) &&
             !(std::abs(std::log(mean.at(n) / value)) <= std::max(kLargestDeviation, ordinary));
    };
    const std::vector<double> typical = followers[1].at(time);
    if (!sides[1]->doubt(time, typical).empty() || departs(0) || departs(1) ||
        relative_distance(order, mean_order) > kLargestDeviation) {
      found.gaps.push_back(time);
    } else if (!sides[1]->resolves_diffusion(time, typical)) {
      found.variance_gaps.push_back(time);
    }
    is_at_rest = own[i][0] < kPerfect && mean[0] < kUnresolved;
  }
  return found;
}

bool describe_the_same(double time, const Flow& first, std::span<const double> at_first,
                       const Flow& second, std::span<const double> at_second) {
  // A variance goes as the square.
  return std::ranges::equal(indicators_at(first, time, at_first),
                            indicators_at(second, time, at_second), [](double a, double b) {
                              return !(std::abs(a - b) > kLargestDeviation / 2 * a + kUnresolved);
                            });
}

}  // namespace learnsweep
