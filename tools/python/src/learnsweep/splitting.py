"""Finds ensembles whose runs fall into two groups, so that the mean describes neither."""

from dataclasses import dataclass

import numpy as np

from ._types import Floats, Keys
from .estimates import Finding
from .observables import chosen
from .point import Counts, Source, points_with, shared_time
from .scales import is_bounded, resolution

#: The best cut explains 64% of a normal sample's variance, and 75% of a uniform one's.
_EXPLAINED = 0.9
_FEWEST_RUNS = 24
_SMALLEST_SHARE = 0.05
#: The extremes of rounding errors lie further apart than their spread.
_RANGE_IN_SPREADS = 100


@dataclass(frozen=True, repr=False)
class Group(Finding):
    runs: int
    mean: float


@dataclass(frozen=True, repr=False)
class Split(Finding):
    """The runs of a point, cut at `threshold`."""

    keys: Keys
    point: int
    observable: str
    alpha: float
    threshold: float
    groups: tuple[Group, Group]
    counts: Counts


def splits(
    source: Source, observable: str | None = None, alpha: float | None = None
) -> list[Split]:
    """The points whose replicas fall into two clearly separated groups.

    One cut must explain over 90% of the variance, by default at the last time.
    """
    found = []
    for point in points_with(source, observable):
        name = chosen([point], observable)
        time = shared_time([point], name, alpha)
        if time is None:
            continue
        samples = point.samples(name, time)
        ordered = np.sort(samples[np.isfinite(samples)])
        if ordered.size < _FEWEST_RUNS:
            continue
        finest = _RANGE_IN_SPREADS * resolution(point, name, time, float(ordered.mean()))
        tested = float(point.keys.get("test_share", 0)) * float(point.keys.get("examples", 0))
        if tested and is_bounded(point, name):  # a mistake or two more makes no other group
            finest = 3 / tested
        if ordered[-1] - ordered[0] > finest and (cut := _best_cut(ordered)):
            low, high = (Group(part.size, float(part.mean())) for part in np.split(ordered, [cut]))
            place = (point.keys, point.number, name, float(point.alpha[time]))
            threshold = float(ordered[cut - 1] + ordered[cut]) / 2
            found.append(Split(*place, threshold, (low, high), point.counts_given(samples)))
    return found


def _best_cut(ordered: Floats) -> int | None:
    """How many of the sorted values form the lower group, if there are two groups."""
    n = ordered.size
    centred = (ordered - ordered.mean()) / (ordered[-1] - ordered[0])
    lower = np.arange(1.0, n)
    between = np.cumsum(centred)[:-1] ** 2 * n / (lower * (n - lower))
    cut = int(between.argmax()) + 1
    populated = min(cut, n - cut) >= max(3, _SMALLEST_SHARE * n)
    return cut if populated and between.max() > _EXPLAINED * (centred @ centred) else None
