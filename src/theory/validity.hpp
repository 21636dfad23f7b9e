#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "theory/checked_flow.hpp"

namespace learnsweep {

/// A theory describes its point to this share, or is withheld.
inline constexpr double kLargestDeviation = 0.01;

/// Where a solution has no value.
struct Withheld {
  /// All values are NaN from this time on, for this reason.
  double since = std::numeric_limits<double>::infinity();
  std::string sentence;
  /// Earlier times at which runs stray from it, to come back later.
  std::vector<double> gaps;
  /// Those at which only their variances do.
  std::vector<double> variance_gaps;
};

/// The N at which a point's theory is judged. Smaller systems differ from their limit as a matter
/// of course, by some multiple of 1/N, and showing that is one purpose of the theory.
double judged_size(const Process& process);

/// A sentence on why heavy tails spoil the theory after time 0; empty if they do not.
std::string doubt_of_tails(const Process& process);

/// The recording `times`, and those between them at which the flow is judged too.
std::vector<double> with_probes(const Process& process, const Flow& flow,
                                std::span<const double> times);

/// The first of the `times` of a solution at which the flow itself has a doubt.
Withheld first_doubt(const Flow& flow, const CheckedFlow& solution, std::span<const double> times);

/// Those at which the terms that the flow neglects change eg or the order parameters too much.
Withheld departures(const Process& process, const Flow& flow, const CheckedFlow& solution,
                    std::span<const double> times, const Interruption& interruption);

/// Whether two flows have nearly the same eg and q at these places.
bool describe_the_same(double time, const Flow& first, std::span<const double> at_first,
                       const Flow& second, std::span<const double> at_second);

}  // namespace learnsweep
