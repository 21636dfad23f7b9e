#include "theory/curve_columns.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "theory/note.hpp"
#include "theory/shared_flow.hpp"
#include "theory/validity.hpp"

namespace learnsweep {

const CurveTheory* curve_theory(const Process& process) {
  const auto* theory = dynamic_cast<const CurveTheory*>(&process);
  return theory != nullptr && theory->has_curve() ? theory : nullptr;
}

// A finite system is ahead of the curve or behind it by about one example. So the curve describes
// it wherever one example makes little difference.
std::string fill_from_curve(const Setup& setup, const CurveTheory& theory, Columns& columns,
                            const Interruption& interruption) {
  const std::string doubt = doubt_of_tails(setup.process());
  std::vector<double> wanted = theory_times(setup);
  if (!doubt.empty()) wanted.resize(std::ranges::count(wanted, 0.0));
  const double example = 1 / judged_size(setup.process());
  const auto one_later = [&](double time) { return time > 0 ? time + example : time; };
  std::vector<double> times = wanted;
  for (const double time : wanted) times.push_back(one_later(time));
  std::ranges::sort(times);
  const CurveTheory::Curve curve = theory.curve(times, interruption);
  const auto place_of = [&](double time) {
    return static_cast<std::size_t>(std::ranges::lower_bound(times, time) - times.begin());
  };

  std::vector<double> gaps;
  std::string reason;
  std::string on_trace;
  std::vector<std::string> sentences{doubt};
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    interruption();
    const double time = wanted[index];
    const std::size_t later = place_of(one_later(time));
    if (later >= curve.places.size()) {
      sentences.push_back(
          fmt::format("The theory is withheld from alpha = {:.4g}: {}.", time, curve.why_ended));
      break;
    }
    const CurveTheory::Place& place = curve.places[place_of(time)];
    if (curve.places[later].unknown < (1 - kLargestDeviation) * place.unknown) {
      gaps.push_back(time);
      continue;
    }
    if (on_trace.empty() && place.excess_of_c * example > kLargestDeviation) {
      on_trace = fmt::format(
          "From alpha = {:.4g}, runs have a c that is larger by over 1%, and by up to 1/N: the "
          "labels say little about the teacher's length.",
          time);
    }
    const Recorder values(setup.predictions, columns, index, "theory_");
    const bool had_reason = !reason.empty();
    setup.record(values.with_reason(reason), time, place.report);
    if (!had_reason && !reason.empty())
      sentences.push_back(fmt::format("At alpha = {:.4g}, {}.", time, reason));
  }
  sentences.push_back(on_withheld_times(gaps, "The theory is"));
  sentences.push_back(on_trace);
  return flow_note(std::move(sentences), {});
}

}  // namespace learnsweep
