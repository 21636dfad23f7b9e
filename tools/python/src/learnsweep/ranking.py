"""Which of the learners that saw the same examples has the lowest error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ._types import Keys
from .bootstrap import UNKNOWN, Estimate, estimate, mean_draws
from .comparison import by_examples, paired_samples
from .point import Counts, Point, Source, common_keys, points_with, shared_time
from .scales import ran_away, rounding_floor


@dataclass(frozen=True)
class Rank:
    """One learner. `excess` is its error less the best one's, over the `n` replicas of both."""

    keys: Keys
    point: int
    mean: Estimate
    excess: Estimate
    #: Whether the 99% interval of the excess lies above zero.
    is_worse: bool
    n: int
    counts: Counts


@dataclass(frozen=True)
class Ranking:
    """`ranks` has the best learner first.

    The learners in `unranked` blew up or lost runs, so their means are not comparable.
    """

    keys: Keys
    observable: str
    alpha: float
    ranks: list[Rank]
    unranked: list[Rank]


def rankings(source: Source, observable: str = "eg", alpha: float | None = None) -> list[Ranking]:
    """Compares the points that saw the same examples, replica by replica.

    Such points differ in the learner or its settings. Pairing removes the noise that they share,
    such as the luck of a split into training and test examples.
    """
    found = []
    members = points_with(source, observable)
    for group in by_examples(p for p in members if "learner" in p.keys and p.counts.finished):
        done = [point for point in group if point.counts.done]
        time = shared_time(done, observable, alpha) if done and len(group) > 1 else None
        if time is not None and (ranking := _ranking(group, observable, time)):
            found.append(ranking)
    return found


def _by_excess(rank: Rank) -> tuple[bool, float]:
    return (False, rank.excess.value) if rank.n else (True, rank.mean.value)


def _ranking(group: Sequence[Point], observable: str, time: int) -> Ranking | None:
    samples = {point: point.samples(observable, time) for point in group}
    valued = {point: int(np.isfinite(samples[point]).sum()) for point in group}
    means = {
        point: estimate(mean_draws([samples[point][:, None]], point.size)[:, 0], valued[point])
        for point in group
    }
    whole = dict.fromkeys(
        p for p in group if valued[p] == p.counts.finished and not ran_away(p, observable, time)
    )
    if not whole:
        return None
    best, *others = sorted(whole, key=lambda point: means[point].value)
    # Means over different numbers of replicas may owe their order to the further ones.
    for other in others:
        if np.nansum(np.diff(paired_samples([samples[best], samples[other]]))) < 0:
            best = other

    def rank(point: Point) -> Rank:
        pair = paired_samples([samples[point], samples[best]])
        n, excess = int(np.isfinite(pair[:, 0]).sum()), UNKNOWN
        if point in whole and n:
            excess = estimate(mean_draws([pair[:, :1] - pair[:, 1:]], point.size)[:, 0], n)
        is_worse = excess.interval[0] > rounding_floor(point, observable, time)
        counts = point.counts_given(samples[point])
        return Rank(point.keys, point.number, means[point], excess, is_worse, n, counts)

    return Ranking(
        keys=common_keys(group),
        observable=observable,
        alpha=float(group[0].alpha[time]),
        ranks=[rank(best), *sorted((rank(p) for p in whole if p is not best), key=_by_excess)],
        unranked=[rank(point) for point in group if point not in whole],
    )
