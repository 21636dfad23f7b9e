"""Which of the learners that saw the same examples has the lowest error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ._types import Floats, Keys
from .comparison import examples_of, paired_samples
from .estimates import UNKNOWN, Estimate, Finding
from .keys import grouped
from .observables import chosen
from .point import Counts, Point, Source, common_keys, points_with, shared_time
from .sample import Sample, mean_from, samples_of, table_factor
from .scales import ran_away, rounding_floor
from .statistics import moments_of_each

_UNSOUND = "Its runs are blowing up, or some have no value: take another time."


@dataclass(frozen=True, repr=False)
class Rank(Finding):
    """One learner. `excess` is its error less the best one's, over the `n` replicas of both."""

    keys: Keys
    point: int = field(repr=False)
    mean: Estimate
    excess: Estimate
    #: Whether the excess is surely positive. The 1% risk is for all pairs of learners together.
    is_worse: bool
    n: int = field(repr=False)
    counts: Counts
    #: Why a number is missing.
    reason: str = ""


@dataclass(frozen=True, repr=False)
class Ranking(Finding):
    """`ranks` has the best learner first.

    The learners in `unranked` blew up, lost runs or have a heavy tail, and cannot be placed.
    """

    keys: Keys
    observable: str
    alpha: float
    ranks: list[Rank]
    unranked: list[Rank]


def rankings(
    source: Source, observable: str | None = None, alpha: float | None = None
) -> list[Ranking]:
    """The points that saw the same examples, in order of their error, compared replica by replica.

    Such points differ in the learner or its settings. Pairing removes the noise that they share,
    such as the luck of a split into training and test examples.
    """
    found = []
    members = [
        p for p in points_with(source, observable) if "learner" in p.keys and p.counts.finished
    ]
    for group in grouped(members, examples_of).values():
        done, name = [point for point in group if point.counts.done], chosen(group, observable)
        time = shared_time(done, name, alpha) if done and len(group) > 1 else None
        if time is not None and (ranking := _ranking(group, name, time)):
            found.append(ranking)
    return found


def _by_excess(rank: Rank) -> tuple[bool, float]:
    return (False, rank.excess.value) if rank.n else (True, rank.mean.value)


def _ranking(group: Sequence[Point], observable: str, time: int) -> Ranking | None:
    samples = samples_of(group, observable, time)
    sound = dict.fromkeys(
        s for s in samples if s.n == s.counts.finished and not ran_away(s.point, observable, time)
    )
    # A heavy tail may hide on which side of the lowest sure mean a learner belongs.
    sure = min((s.stats["mean"] for s in sound if not s.is_heavy), default=math.nan)
    whole = dict.fromkeys(s for s in sound if not (s.is_heavy and s.bounds[0] < sure < s.bounds[1]))
    if not whole:
        return None
    best, *others = sorted(whole, key=lambda sample: sample.stats["mean"])
    # Means over different numbers of replicas may owe their order to the further ones.
    for other in others:
        if np.nansum(np.diff(paired_samples([best.values, other.values]))) < 0:
            best = other

    def rank(sample: Sample) -> Rank:
        point, pair = sample.point, paired_samples([best.values, sample.values])
        n, excess, is_worse = int(np.isfinite(pair[:, 0]).sum()), UNKNOWN, False
        if sample in whole and n:
            excess, lowest = _excess(best, sample, pair, max(1, math.comb(len(whole), 2)))
            is_worse = lowest > rounding_floor(point, observable, time)
        mean, reason = sample.mean(len(whole)), sample.obstacle or _UNSOUND * (sample not in sound)
        return Rank(point.keys, point.number, mean, excess, is_worse, n, sample.counts, reason)

    return Ranking(
        keys=common_keys(group),
        observable=observable,
        alpha=float(group[0].alpha[time]),
        ranks=[rank(best), *sorted((rank(s) for s in whole if s is not best), key=_by_excess)],
        unranked=[rank(sample) for sample in samples if sample not in whole],
    )


def _excess(best: Sample, other: Sample, pair: Floats, among: int) -> tuple[Estimate, float]:
    """The paired difference, and what it surely exceeds."""
    (stats,) = moments_of_each([pair[:, 1] - pair[:, 0]])
    # Close learners on a small test set differ in few replicas, which is no heavy tail.
    stats["sem"] = math.sqrt(stats["var"] / stats["n"])
    excess = mean_from(stats, among, table_factor(stats, best, other))
    if not (best.is_heavy or other.is_heavy):
        return excess, excess.interval[0]
    lowest = other.bounds[0] - best.bounds[1]
    if not best.is_heavy and other.stats["skewness"] > 0:  # the hidden runs only raise the excess
        lowest = max(lowest, excess.interval[0])
    return Estimate(excess.value), lowest
