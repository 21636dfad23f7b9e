#pragma once

#include <span>

#include "learnsweep/theory/audit.hpp"
#include "theory/audit/probe.hpp"

namespace learnsweep {

/// (a): how the flow's difference quotients behave in ever smaller neighbourhoods of its path.
Verdict judge_lipschitz(const Flow& flow, double horizon, StepProbe& probe, std::uint64_t seed);

/// Of verdicts that must all hold: the first violated, or else the first unjudged, or the first.
Verdict weakest(std::span<const Verdict> verdicts);

/// (b): the gap between the mean increment and the flow at `places`, with probes of growing N.
Verdict judge_drift(const Flow& flow, std::span<const Situation> places,
                    std::span<StepProbe* const> probes);

/// The first half of (c): whether the increment has a second moment near `places`.
Verdict judge_tails(std::span<const Situation> places, StepProbe& probe);

/// The second half of (c): how that moment grows with the order parameters, away from `places`.
Verdict judge_growth(std::span<const Situation> places, StepProbe& probe);

}  // namespace learnsweep
