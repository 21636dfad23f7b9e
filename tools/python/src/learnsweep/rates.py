"""The best learning rate of a sweep, and where between the swept rates the optimum lies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import Polynomial

from ._types import Floats, Keys
from .bootstrap import estimate, mean_draws
from .estimates import Estimate, Finding
from .observables import chosen
from .point import Counts, Point, Source, common_keys, families, points_with, shared_time
from .roles import used_with
from .sample import HEAVY_TAIL, samples_of
from .scales import ran_away, rounding_floor

#: The shift that one more place causes is only the first term of the parabola's error.
_SAFETY = 3
#: The steepest side may be this many times as curved as the flattest.
_MOST_ASYMMETRY = 4


@dataclass(frozen=True, repr=False)
class BestRate(Finding):
    """The swept `eta` with the lowest mean.

    `confidence` is the share of resamples in which it wins. `interpolated` is the minimum of a
    parabola in ln eta through it and its neighbours, and its error includes that of the
    interpolation. There is none `at_edge`, where the optimum may lie outside the sweep. Rates at
    which runs diverged or ran away do not compete, and nor do those whose runs had stopped.

    If several means are zero to rounding, `tied_rates` lists their rates. `eta` is then the middle
    one, and there is no confidence or interpolation. If a heavy tail may hide that another rate is
    better, `eta` is NaN. `reason` says why a number is missing.
    """

    keys: Keys
    observable: str
    alpha: float
    eta: float
    mean: Estimate
    confidence: float
    at_edge: bool
    interpolated: Estimate | None
    diverged_rates: list[float]
    tied_rates: list[float]
    counts: Counts
    #: The number of the point with that rate.
    point: int = -1
    reason: str = ""


def best_rates(
    source: Source, observable: str | None = None, alpha: float | None = None
) -> list[BestRate]:
    """The best learning rate of each family that differs only in its rate: so, for each noise."""
    members = points_with(source, observable)
    return [
        best
        for rate in used_with((point.keys for point in members), "rate")
        for family in families([point for point in members if rate in point.keys], rate)
        if (best := best_rate(family, rate, chosen(family, observable), alpha))
    ]


def best_rate(
    family: Sequence[Point], rate: str, observable: str, alpha: float | None = None
) -> BestRate | None:
    """Of points that differ only in the key `rate`, and are sorted by it."""
    started = [point for point in family if point.counts.finished]
    stable = [point for point in started if alpha is not None or not point.counts.diverged]
    time = shared_time(stable, observable, alpha) if stable and len(family) > 1 else None
    if time is None:
        return None
    samples = {
        sample.point: sample
        for sample in samples_of(started, observable, time)
        if not (sample.diverged or ran_away(sample.point, observable, time))
    }
    rivals = [sample for sample in samples.values() if sample.n and sample.is_fair]
    if not rivals:
        return None
    draws = np.hstack([s.widened(mean_draws([s.values[:, None]])) for s in rivals])
    rates = np.array([float(sample.point.keys[rate]) for sample in rivals])
    winners = draws.argmin(axis=1)
    best = int(winners[0])
    at_zero = np.abs(draws[0]) < [rounding_floor(s.point, observable, time) for s in rivals]
    tied = np.flatnonzero(at_zero).tolist() if at_zero[best] and at_zero.sum() > 1 else []
    if tied:
        best = tied[len(tied) // 2]
    winner = rivals[best]
    found = BestRate(
        keys=common_keys(family, rate),
        observable=observable,
        alpha=float(family[0].alpha[time]),
        eta=float(rates[best]),
        mean=winner.mean(len(rivals)),
        confidence=math.nan if tied else float(np.mean(winners[1:] == best)),
        at_edge=best in (0, rates.size - 1),
        interpolated=None,
        diverged_rates=[float(point.keys[rate]) for point in started if point not in samples],
        tied_rates=rates[tied].tolist(),
        counts=sum((samples[p].counts if p in samples else p.counts for p in family), Counts()),
        point=winner.point.number,
    )
    if winner.is_heavy and not tied:
        found = replace(found, reason=HEAVY_TAIL)
        if all(s is winner or s.bounds[0] > winner.bounds[1] for s in rivals):
            return found
        return replace(found, eta=math.nan, confidence=math.nan, at_edge=False, point=-1)
    replicas = min(sample.n for sample in rivals)
    if at_zero[best] or replicas < 2:
        return found
    if found.at_edge or rates[best - 1] <= 0:
        return replace(found, reason="The optimum may lie outside the sweep: add rates beyond it.")
    return replace(found, interpolated=_lowest(rates[rates > 0], draws[:, rates > 0], replicas))


def _lowest(rates: Floats, draws: Floats, replicas: int) -> Estimate:
    """The minimum of a parabola in ln rate, with the errors of sampling and of interpolation.

    The rates are positive and rising, and the lowest mean is not at either end.
    """
    x = np.log(rates)
    winners = draws.argmin(axis=1)
    vertices = x[winners]
    for winner in np.unique(winners[(winners > 0) & (winners < x.size - 1)]):
        rows, around = winners == winner, slice(winner - 1, winner + 2)
        curvature, slope, _ = (
            np.linalg.inv(np.vander(x[around] - x[winner])) @ draws[rows, around].T
        )
        vertices[rows] -= np.divide(slope, 2 * curvature, np.zeros(slope.size), where=curvature > 0)
    sampled = estimate(vertices, replicas)
    below, above = _reach(x, draws[0], sampled.value)
    low = sampled.value - math.hypot(below, sampled.value - sampled.interval[0])
    high = sampled.value + math.hypot(above, sampled.interval[1] - sampled.value)
    value = math.exp(sampled.value)
    low, high = np.exp(np.clip([low, high], x[0], x[-1])).tolist()
    interpolation = value * max(math.expm1(above), -math.expm1(-below)) / 2
    return Estimate(value, math.hypot(value * sampled.error, interpolation), (low, high))


def _reach(x: Floats, y: Floats, vertex: float) -> tuple[float, float]:
    """How far below and above the vertex the true minimum may lie.

    It lies between the winner's neighbours. That range is narrowed only if the next place on each
    side confirms the parabola, to a multiple of the shift that these places cause.
    """
    best = int(y.argmin())
    below, above = vertex - x[best - 1], x[best + 1] - vertex
    if not 2 <= best < x.size - 2:
        return below, above
    x, y = x[best - 2 : best + 3], y[best - 2 : best + 3]
    curvatures = np.diff(np.diff(y) / np.diff(x)) / (x[2:] - x[:-2])
    if not curvatures.max() < _MOST_ASYMMETRY * curvatures.min():
        return below, above
    fine = np.linspace(x[1], x[3], 2001)
    cubics = (Polynomial.fit(x[part], y[part], 3) for part in (slice(4), slice(1, 5)))
    shift = max(abs(fine[cubic(fine).argmin()] - vertex) for cubic in cubics)
    # Both cubics can agree with the parabola by chance, so the change of curvature counts too.
    floor = np.ptp(curvatures) / curvatures[1] * (x[3] - x[1]) / 12
    reach = max(_SAFETY * float(shift), float(floor))
    return min(below, reach), min(above, reach)
