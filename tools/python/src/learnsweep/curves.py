"""What learning curves say: their power law, and the best learning rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ._types import Array, Floats, Keys
from .bootstrap import Estimate, estimate, fit_line, mean_draws
from .point import Counts, Point, Source, common_keys, families, points, shared_time, total_counts

_MOST_FITTED_TIMES = 64


@dataclass(frozen=True)
class PowerLaw:
    """The fit `mean = prefactor · alpha^(−exponent)` over `window`.

    It is a local slope. `theory_exponent` is the same fit to the flow, and so shares its bias
    against the asymptotic exponent.
    """

    keys: Keys
    point: int
    observable: str
    window: tuple[float, float]
    exponent: Estimate
    prefactor: Estimate
    theory_exponent: float
    counts: Counts


@dataclass(frozen=True)
class BestRate:
    """The swept `eta` with the lowest mean.

    `confidence` is the share of resamples in which it wins. `interpolated` is the minimum of a
    parabola in ln eta through it and its neighbours; there is none `at_edge`, where the optimum
    may lie outside the sweep. Rates at which runs diverged do not compete.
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
    counts: Counts


def power_laws(
    source: Source, observable: str = "eg", window: tuple[float, float] | None = None
) -> list[PowerLaw]:
    """A fit for each point that has three positive means in `window`, a range of alpha.

    The default window runs from a quarter of the point's last time to its end.
    """
    found = []
    for point in points(source):
        times = _fitted_times(point, observable, window)
        if times.size < 3:
            continue
        draws = mean_draws(point.blocks(observable, times), point.size)
        positive = (draws > 0).all(axis=0)
        if positive.sum() < 3:
            continue
        times, draws = times[positive], draws[:, positive]
        alpha = point.column("step")[times] / point.size
        if alpha[0] == alpha[-1]:
            continue
        intercept, slope = fit_line(np.log(alpha), np.log(draws))
        with np.errstate(all="ignore"):
            theory = np.log(point.column(f"theory_{observable}")[times])
            theory_exponent = -float(fit_line(np.log(alpha), theory)[1])
            prefactor = estimate(np.exp(intercept), point.counts.done)
        found.append(
            PowerLaw(
                keys=point.keys,
                point=point.number,
                observable=observable,
                window=(float(point.alpha[times[0]]), float(point.alpha[times[-1]])),
                exponent=estimate(-slope, point.counts.done),
                prefactor=prefactor,
                theory_exponent=theory_exponent,
                counts=point.counts,
            )
        )
    return found


def _fitted_times(point: Point, observable: str, window: tuple[float, float] | None) -> Array:
    alpha = point.alpha
    usable = point.recorded(observable) & (point.column("step") > 0)
    if not (usable.any() and point.counts.done):
        return np.empty(0, dtype=int)
    low, high = window or (alpha[usable][-1] / 4, math.inf)
    times = np.flatnonzero(usable & (alpha >= low) & (alpha <= high))
    return times[:: -max(1, math.ceil(times.size / _MOST_FITTED_TIMES))][::-1]


def best_rates(
    source: Source, observable: str = "eg", alpha: float | None = None
) -> list[BestRate]:
    """The best learning rate of each family that differs only in `eta`: so, for each noise."""
    found = []
    for family in families(source, "eta"):
        family = [point for point in family if "eta" in point.keys]
        stable = [point for point in family if point.counts.done and not point.counts.diverged]
        time = shared_time(stable, observable, alpha) if stable and len(family) > 1 else None
        if time is not None and (best := _best_rate(family, stable, observable, time)):
            found.append(best)
    return found


def _best_rate(
    family: Sequence[Point], stable: Sequence[Point], observable: str, time: int
) -> BestRate | None:
    draws = np.hstack([mean_draws(p.blocks(observable, np.array([time])), p.size) for p in stable])
    known = np.isfinite(draws[0])
    if not known.any():
        return None
    rates = np.array([float(point.keys["eta"]) for point in stable])[known]
    draws = draws[:, known]
    winners = draws.argmin(axis=1)
    best = int(winners[0])
    replicas = min(point.counts.done for point in stable)
    at_edge = best in (0, rates.size - 1)
    interpolated = None
    if not at_edge and rates[best - 1] > 0:
        around = slice(best - 1, best + 2)
        interpolated = estimate(np.exp(_vertex(np.log(rates[around]), draws[:, around])), replicas)
    return BestRate(
        keys=common_keys(family, "eta"),
        observable=observable,
        alpha=float(family[0].alpha[time]),
        eta=float(rates[best]),
        mean=estimate(draws[:, best], replicas),
        confidence=float(np.mean(winners[1:] == best)),
        at_edge=at_edge,
        interpolated=interpolated,
        diverged_rates=[float(point.keys["eta"]) for point in family if point.counts.diverged],
        counts=total_counts(family),
    )


def _vertex(x: Floats, draws: Floats) -> Floats:
    """Where the parabola through three points is lowest between the outer two."""
    curvature, slope, _ = np.polyfit(x, draws.T, 2)
    lower_end = np.where(draws[:, 0] < draws[:, 2], x[0], x[2])
    with np.errstate(all="ignore"):
        vertex = np.clip(-slope / (2 * curvature), x[0], x[2])
    lowest: Floats = np.where(curvature > 0, vertex, lower_end)
    return lowest
