"""The times at which runs met their `until` condition, and how these grow with N.

A run that never stopped is censored: its time lies beyond the point's last. All such runs of a
point end together, so the Kaplan–Meier estimate is the share of all finished runs that have
stopped. A run that diverged never stops. The time of a run that failed is unknown, and the others
are no fair sample, so its point has no distribution.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from ._types import Floats, Keys
from .bootstrap import Estimate, estimate, fit_line, mean_draws, quantile_draws
from .point import Counts, Point, Source, common_keys, families, points
from .results import is_finished

Law = Literal["constant", "logarithmic", "power law"]
Verdict = Literal["constant", "logarithmic", "power law", "neither", "undecided"]

FEWEST_SIZES = 3
#: A law is rejected below the first p-value, and can be named only above the second.
_REJECTED, _ACCEPTED = 0.01, 0.001
#: Without `until_every`, tests are apart by this part of the time, and by at most this time.
_DEFAULT_GAP = 0.01
_FORMS: dict[Law, str] = {
    "constant": "a constant",
    "logarithmic": "a + b ln N",
    "power law": "a power of N",
}


@dataclass(frozen=True)
class StopTime:
    """The distribution of `alpha_stop` at one point.

    `censored` runs were still going at `limit`, the point's last time. A quantile is None unless
    clearly more than its share of the runs stopped, and `mean` unless all did. `restricted_mean`
    counts each of the others as `limit`, and so is a lower bound of the mean.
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

    @property
    def size(self) -> int:
        return int(self.keys["N"])


@dataclass(frozen=True)
class Fit:
    """`median = coefficient + growth · ln N`, or `median = coefficient · N^growth` for a power."""

    law: Law
    coefficient: Estimate
    growth: Estimate
    p_value: float

    def at(self, sizes: Floats) -> Floats:
        change = self.growth.value * np.log(sizes)
        if self.law == "power law":
            return self.coefficient.value * np.exp(change)
        return self.coefficient.value + change


@dataclass(frozen=True)
class StopScaling:
    """How the median of `alpha_stop` grows with N. The fits are to the sizes `fitted`."""

    keys: Keys
    verdict: Verdict
    reason: str
    logarithmic: Fit | None
    power_law: Fit | None
    fitted: list[int]
    sizes: list[StopTime]


class _Median(NamedTuple):
    point: Point
    found: Estimate
    draws: Floats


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
        None if draws is None else estimate(draws, runs)
        for draws in (quantile_draws(times, share, point.size) for share in (0.25, 0.5, 0.75))
    )
    cut = np.where(np.isinf(times), limit, times)
    restricted = estimate(mean_draws([cut[:, None]], point.size)[:, 0], runs)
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
    )


def stop_scaling(source: Source) -> list[StopScaling]:
    """Tests a constant, ln N and a power of N on the median `alpha_stop` of each family in N."""
    found = []
    for family in families(stopping_points(source), "N"):
        sizes = [_stop_time(point) for point in family]
        usable = [
            _Median(point, size.median, draws)
            for point, size in zip(family, sizes, strict=True)
            if size.median and size.median.value > 0 and point.counts.finished > 1
            if (draws := quantile_draws(censored_times(point), 0.5, point.size)) is not None
        ]
        fits, note = _fits(usable, sizes), ""
        # Corrections to scaling are largest at the smallest sizes.
        for first in range(1, len(usable) - FEWEST_SIZES + 1):
            if _holds(fits):
                break
            if _holds(fewer := _fits(usable[first:], sizes)):
                fits, usable = fewer, usable[first:]
                note = f" No law fits all sizes, so this is from N = {usable[0].point.size:,} on."
        verdict, reason = _judge(fits, len(usable))
        if unknown := [f"{size.size:,}" for size in sizes if not size.median]:
            note += f" Too few runs stopped for a median at N = {'; '.join(unknown)}."
        found.append(
            StopScaling(
                keys=common_keys(family, "N"),
                verdict=verdict,
                reason=reason + note,
                logarithmic=fits.get("logarithmic"),
                power_law=fits.get("power law"),
                fitted=[each.point.size for each in usable] if fits else [],
                sizes=sizes,
            )
        )
    return found


def _holds(fits: dict[Law, Fit]) -> bool:
    return any(fit.p_value > _ACCEPTED for fit in fits.values())


def _resolution(median: _Median) -> float:
    """The time between two tests of the condition there, which is at least that of one update."""
    point, default = median.point, _DEFAULT_GAP * min(median.found.value, 1)
    update = float(point.keys.get("batch", 1)) / point.size
    return max(float(point.keys.get("until_every", default)), update)


def _fits(usable: Sequence[_Median], sizes: Sequence[StopTime]) -> dict[Law, Fit]:
    if len(usable) < 2:
        return {}
    draws = np.stack([each.draws for each in usable], axis=1)
    errors = np.array([math.hypot(m.found.error, _resolution(m) / 2) for m in usable])
    log_sizes = np.log([float(each.point.size) for each in usable])
    replicas = min(each.point.counts.finished for each in usable)
    fits: dict[Law, Fit] = {}
    for law in _FORMS:
        is_power = law == "power law"
        with np.errstate(all="ignore"):
            y, weights = (
                (np.log(draws), (draws[0] / errors) ** 2) if is_power else (draws, errors**-2)
            )
            start, growth = fit_line(log_sizes, y, weights)
        if law == "constant":
            start, growth = y @ weights / weights.sum(), np.zeros_like(growth)
        freedom = len(usable) - (1 if law == "constant" else 2)
        residuals = (y[0] - start[0] - growth[0] * log_sizes) * np.sqrt(weights)
        p_value = (
            float(special.chdtrc(freedom, _as_normal(residuals, replicas))) if freedom else math.nan
        )
        for size in sizes:
            line = start + growth * math.log(size.size)
            if _contradicts(size, estimate(np.exp(line) if is_power else line, replicas)):
                p_value = 0
        coefficient = estimate(np.exp(start) if is_power else start, replicas)
        fits[law] = Fit(law, coefficient, estimate(growth, replicas), p_value)
    return fits


def _as_normal(residuals: Floats, replicas: int) -> float:
    """The sum of squares, allowing for the scatter of a median's own standard error.

    That error rests on the √n or so runs next to the median, and is as uncertain as theirs.
    """
    tails = special.stdtr(2 * math.sqrt(replicas), -np.abs(residuals))
    return float((special.ndtri(tails) ** 2).sum())


def _contradicts(size: StopTime, predicted: Estimate) -> bool:
    """Whether a law puts the median within a time by which clearly under half the runs stopped."""
    few = special.bdtr(size.stopped, size.counts.finished, 0.5) < _ACCEPTED
    return bool(few and predicted.interval[1] < size.limit)


def _judge(fits: dict[Law, Fit], sizes: int) -> tuple[Verdict, str]:
    if sizes < FEWEST_SIZES:
        return "undecided", f"A verdict needs the median at {FEWEST_SIZES} sizes."
    low, high = fits["logarithmic"].growth.interval
    if fits["constant"].p_value > _REJECTED and low <= 0 <= high:
        return "constant", "The median does not change with N, within its errors."
    worse, better = sorted((fits["logarithmic"], fits["power law"]), key=lambda fit: fit.p_value)
    if better.p_value <= _ACCEPTED:
        return "neither", "Neither a + b ln N nor a power of N fits the medians."
    if worse.p_value < _REJECTED and worse.p_value < better.p_value / 20:
        return better.law, f"The medians fit {_FORMS[better.law]}, and not {_FORMS[worse.law]}."
    return "undecided", "The medians do not tell ln N from a power of N: add sizes or replicas."
