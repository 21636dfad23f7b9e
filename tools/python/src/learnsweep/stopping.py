"""The times at which runs met their `until` condition, and how these grow with N.

A run that never stopped is censored: its time lies beyond the point's last. All such runs of a
point end together, so the Kaplan–Meier estimate is the share of all finished runs that have
stopped. A run that diverged never stops. The time of a run that failed is unknown, and the others
are no fair sample, so its point has no distribution.
"""

from dataclasses import dataclass, field

import numpy as np

from ._types import Floats, Keys, is_finished
from .estimates import Estimate, Finding
from .growth import Events, Growth, blurred, growth_of, quantile
from .point import Counts, Point, Source, common_keys, families, points
from .sample import HEAVY_TAIL, mean_from
from .statistics import moments_of_each

#: Without `until_every`, tests are apart by this part of the time, and by at most this time.
_DEFAULT_GAP = 0.01


@dataclass(frozen=True, repr=False)
class StopTime(Finding):
    """The distribution of `alpha_stop` at one point.

    `censored` runs were still going at `limit`, the point's last time. A quantile is None unless
    clearly more than its share of the runs stopped, and `mean` unless all did. `restricted_mean`
    counts each of the others as `limit`, and so is a lower bound of the mean. `reason` says
    what is missing, and why.
    """

    keys: Keys
    point: int
    condition: str
    limit: float
    stopped: int
    censored: int
    lower_quartile: Estimate | None
    median: Estimate | None
    upper_quartile: Estimate | None
    mean: Estimate | None
    restricted_mean: Estimate
    counts: Counts
    reason: str = ""

    @property
    def size(self) -> int:
        return int(self.keys["N"])


@dataclass(frozen=True, repr=False, kw_only=True)
class StopScaling(Growth):
    """How the median of `alpha_stop` grows with N."""

    keys: Keys
    sizes: list[StopTime] = field(repr=False)


def censored_times(point: Point) -> Floats:
    """Each run's `alpha_stop`: infinite if it never stopped, and NaN if it is unfinished."""
    never = np.where(is_finished(point.status), np.inf, np.nan)
    return np.where(np.isfinite(point.stops), point.stops, never)


def last_time(point: Point) -> float:
    """The time at which the runs that never stopped were ended."""
    steps = point.column("step")
    if "alpha_max" in point.ds.variables:
        steps = steps[point.alpha <= point.ds.variables["alpha_max"].values[point.position]]
    return float(steps.max(initial=0)) / point.size


def stopping_points(source: Source) -> list[Point]:
    return [
        point
        for point in points(source)
        if point.condition and point.counts.finished and not point.counts.failed
    ]


def stop_times(source: Source) -> list[StopTime]:
    """The distribution of `alpha_stop` for each point that has an `until` and no failed run."""
    return [_stop_time(point) for point in stopping_points(source)]


def _stop_time(point: Point) -> StopTime:
    times, limit, runs = censored_times(point), last_time(point), point.counts.finished
    stopped = int(np.isfinite(times).sum())
    lower, median, upper = (
        found and blurred(found, _resolution(point, found.value), 0)
        for found in (quantile(times, share) for share in (0.25, 0.5, 0.75))
    )
    (stats,) = moments_of_each([np.where(np.isinf(times), limit, times)])
    restricted, reason = mean_from(stats), HEAVY_TAIL * bool(stats["heavy_tail"])
    if stopped < runs:
        reason = f"{runs - stopped:,} runs never stopped, so there is no mean: run for longer."
    return StopTime(
        keys=point.keys,
        point=point.number,
        condition=point.condition,
        limit=limit,
        stopped=stopped,
        censored=point.counts.done - stopped,
        lower_quartile=lower,
        median=median,
        upper_quartile=upper,
        mean=restricted if stopped == runs else None,
        restricted_mean=restricted,
        counts=point.counts,
        reason=reason,
    )


def _resolution(point: Point, alpha: float) -> float:
    """The time between two tests of the condition there, which is at least that of one update."""
    update = float(point.keys.get("batch", 1)) / point.size
    return max(float(point.keys.get("until_every", _DEFAULT_GAP * min(alpha, 1))), update)


def stop_scaling(source: Source) -> list[StopScaling]:
    """Tests a limit, ln N and a power of N on the median `alpha_stop` of each family in N."""
    found = []
    for family in families(stopping_points(source), "N"):
        sizes = stop_times(family)
        events = [Events(s.size, s.counts.finished, s.stopped, s.limit, s.median) for s in sizes]
        growth = vars(growth_of(events))
        found.append(StopScaling(**growth, keys=common_keys(family, "N"), sizes=sizes))
    return found
