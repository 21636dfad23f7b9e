"""What learning curves say: their power law, and the best learning rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ._types import Array, Floats, Keys
from .bootstrap import UNKNOWN, Estimate, estimate, fit_line, mean_draws
from .decay import Decay, Shape, classify
from .minimum import lowest_rate
from .point import Counts, Point, Source, common_keys, families, points_with, shared_time
from .results import InputError
from .roles import used_with
from .rounding import same_value
from .scales import ran_away, rounding_floor, rounding_floors
from .symmetry import target_changes

_MOST_FITTED_TIMES = 64


@dataclass(frozen=True)
class PowerLaw:
    """The law of a learning curve over `window`: a power, an exponential or neither.

    `exponent` and `prefactor` are those of `mean = prefactor · alpha^(−exponent)`, and NaN where
    the curve contradicts that. The exponent is a local slope. `theory_exponent` is the same fit to
    the flow, and so shares its bias against the asymptotic exponent. For an exponential, the mean
    goes as `exp(−decay_rate · alpha)`.
    """

    keys: Keys
    point: int
    observable: str
    window: tuple[float, float]
    exponent: Estimate
    prefactor: Estimate
    theory_exponent: float
    counts: Counts
    verdict: Shape = "undecided"
    reason: str = ""
    decay_rate: Estimate = UNKNOWN
    theory_decay_rate: float = math.nan


@dataclass(frozen=True)
class BestRate:
    """The swept `eta` with the lowest mean.

    `confidence` is the share of resamples in which it wins. `interpolated` is the minimum of a
    parabola in ln eta through it and its neighbours, and its error includes that of the
    interpolation. There is none `at_edge`, where the optimum may lie outside the sweep. Rates at
    which runs diverged or ran away do not compete, and nor do those whose runs had stopped.

    If several means are zero to rounding, `tied_rates` lists their rates. `eta` is then the middle
    one, and there is no confidence or interpolation.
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


def power_laws(
    source: Source, observable: str = "eg", window: tuple[float, float] | None = None
) -> list[PowerLaw]:
    """A verdict for each point that has three means above rounding in `window`, a range of alpha.

    The default window runs from a quarter of the point's last time to its end, and takes in at
    least three times. A point whose target changes with time is fitted only in a given window.
    """
    if window is not None and np.shape(window) != (2,):
        raise InputError("window must be a pair: the first and the last alpha of the fit")
    found = []
    for point in points_with(source, observable):
        times = _fitted_times(point, observable, window)
        if times.size < 3 or (window is None and target_changes(point.keys)):
            continue
        draws = mean_draws(point.blocks(observable, times), point.size)
        floors = rounding_floors(point, observable, times)
        resolved = (draws.min(axis=0) > 0) & (draws[0] > floors) & (draws.max(axis=0) < math.inf)
        if np.unique(point.column("step")[times[resolved]]).size >= 3:
            found.append(_law(point, observable, times[resolved], np.log(draws.T[resolved].T)))
    return found


def _law(point: Point, observable: str, times: Array, logs: Floats) -> PowerLaw:
    # A run's sum is finite only if it has a value at every fitted time.
    with np.errstate(all="ignore"):
        sums = np.concatenate([block.sum(axis=1) for block in point.blocks(observable, times)])
        theory = np.log(point.column(f"theory_{observable}")[times])
    replicas, runs = int(np.isfinite(sums).sum()), point.counts.finished
    alpha = point.column("step")[times] / point.size
    decay = classify(alpha, logs, replicas)
    if replicas < runs:
        reason = f"The mean is over the runs that remain: {replicas:,} of {runs:,} throughout."
        decay = Decay("undecided", reason, decay.has_exponent and 2 * replicas > runs)
    law = PowerLaw(
        keys=point.keys,
        point=point.number,
        observable=observable,
        window=(float(point.alpha[times[0]]), float(point.alpha[times[-1]])),
        exponent=UNKNOWN,
        prefactor=UNKNOWN,
        theory_exponent=math.nan,
        counts=point.counts_given(sums),
        verdict=decay.shape,
        reason=decay.reason,
    )
    with np.errstate(all="ignore"):
        if decay.has_exponent:
            intercept, slope = fit_line(np.log(alpha), logs)
            return replace(
                law,
                exponent=estimate(-slope, replicas),
                prefactor=estimate(np.exp(intercept), replicas),
                theory_exponent=-float(fit_line(np.log(alpha), theory)[1]),
            )
        if decay.shape == "exponential":
            return replace(
                law,
                decay_rate=estimate(-fit_line(alpha, logs)[1], replicas),
                theory_decay_rate=-float(fit_line(alpha, theory)[1]),
            )
    return law


def _fitted_times(point: Point, observable: str, window: tuple[float, float] | None) -> Array:
    alpha = point.alpha
    usable = point.recorded(observable) & (point.column("step") > 0)
    if not (usable.any() and point.counts.done):
        return np.empty(0, dtype=int)
    last = alpha[usable][-3:]
    low, high = (min(last[0], last[-1] / 4), math.inf) if window is None else window
    inside = (low <= alpha) & (alpha <= high)
    for end in (float(low), float(high)):
        nearest = int(np.abs(alpha - end).argmin())
        inside[nearest] |= same_value(float(alpha[nearest]), end)
    times = np.flatnonzero(usable & inside)
    return times[:: -max(1, math.ceil(times.size / _MOST_FITTED_TIMES))][::-1]


def best_rates(
    source: Source, observable: str = "eg", alpha: float | None = None
) -> list[BestRate]:
    """The best learning rate of each family that differs only in its rate: so, for each noise."""
    members = points_with(source, observable)
    return [
        best
        for rate in used_with((point.keys for point in members), "rate")
        for family in families([point for point in members if rate in point.keys], rate)
        if (best := best_rate(family, rate, observable, alpha))
    ]


def best_rate(
    family: Sequence[Point], rate: str, observable: str, alpha: float | None = None
) -> BestRate | None:
    """Of points that differ only in the key `rate`, and are sorted by it."""
    stable = [point for point in family if point.counts.done and not point.counts.diverged]
    time = shared_time(stable, observable, alpha) if stable and len(family) > 1 else None
    if time is None:
        return None
    stable = [point for point in stable if not ran_away(point, observable, time)]
    samples = {point: point.samples(observable, time) for point in stable}
    rivals = [p for p in stable if p.is_whole[time] and np.isfinite(samples[p]).any()]
    if not rivals:
        return None
    draws = np.hstack([mean_draws([samples[p][:, None]], p.size) for p in rivals])
    rates = np.array([float(point.keys[rate]) for point in rivals])
    winners = draws.argmin(axis=1)
    best = int(winners[0])
    at_zero = np.abs(draws[0]) < [rounding_floor(point, observable, time) for point in rivals]
    tied = np.flatnonzero(at_zero).tolist() if at_zero[best] and at_zero.sum() > 1 else []
    if tied:
        best = tied[len(tied) // 2]
    replicas = min(int(np.isfinite(samples[point]).sum()) for point in rivals)
    counts = [p.counts_given(samples[p]) if p in samples else p.counts for p in family]
    at_edge = best in (0, rates.size - 1)
    interpolated = None
    if not at_edge and not at_zero[best] and rates[best - 1] > 0:
        positive = rates > 0
        interpolated = lowest_rate(rates[positive], draws[:, positive], replicas)
    return BestRate(
        keys=common_keys(family, rate),
        observable=observable,
        alpha=float(family[0].alpha[time]),
        eta=float(rates[best]),
        mean=estimate(draws[:, best], replicas),
        confidence=math.nan if tied else float(np.mean(winners[1:] == best)),
        at_edge=at_edge,
        interpolated=interpolated,
        diverged_rates=[
            float(point.keys[rate])
            for point in family
            if point.counts.diverged or (point.counts.done and point not in samples)
        ],
        tied_rates=rates[tied].tolist(),
        counts=sum(counts, Counts()),
        point=rivals[best].number,
    )
