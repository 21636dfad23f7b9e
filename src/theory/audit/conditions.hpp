#pragma once

#include <span>

#include "learnsweep/theory/audit.hpp"
#include "theory/audit/probe.hpp"

namespace learnsweep {

/// (a): how the flow's difference quotients behave in ever smaller neighbourhoods of `path`.
Verdict judge_lipschitz(const Flow& flow, std::span<const Situation> path, StepProbe& probe,
                        std::uint64_t seed);

/// (b): the gap between the mean increment and the flow at `places`, with probes of growing N.
Verdict judge_drift(const Flow& flow, std::span<const Situation> places,
                    std::span<StepProbe* const> probes);

/// The first half of (c): whether the increment has a second moment near `place`.
Verdict judge_tails(const Situation& place, StepProbe& probe);

/// The second half of (c): how that moment grows with the order parameters, from `place` outwards.
Verdict judge_growth(const Situation& place, StepProbe& probe);

}  // namespace learnsweep
