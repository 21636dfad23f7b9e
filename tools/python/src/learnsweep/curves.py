"""What learning curves say: their power law, and the best learning rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ._types import Array, Floats, InputError, Keys
from .bootstrap import estimate, fit_line, mean_draws
from .decay import Decay, Shape, classify
from .estimates import UNKNOWN, Estimate, Finding
from .minimum import lowest_rate
from .observables import chosen
from .point import Counts, Point, Source, common_keys, families, points_with, shared_time
from .roles import used_with
from .rounding import same_value
from .sample import HEAVY_TAIL, history_of, samples_of
from .scales import ran_away, rounding_floor, rounding_floors
from .symmetry import target_changes

_MOST_FITTED_TIMES = 64
_JUDGED_TIMES = 3


@dataclass(frozen=True, repr=False)
class PowerLaw(Finding):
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


def power_laws(
    source: Source, observable: str | None = None, window: tuple[float, float] | None = None
) -> list[PowerLaw]:
    """A verdict for each point that has three means above rounding in `window`, a range of alpha.

    The default window runs from a quarter of the point's last time to its end, and takes in at
    least three times. A point whose target changes with time is fitted only in a given window.
    """
    if window is not None and np.shape(window) != (2,):
        raise InputError("window must be a pair: the first and the last alpha of the fit")
    found = []
    for point in points_with(source, observable):
        name = chosen([point], observable)
        times = _fitted_times(point, name, window)
        if times.size < 3 or (window is None and target_changes(point.keys)):
            continue
        draws = mean_draws(point.blocks(name, times), point.size)
        floors = rounding_floors(point, name, times)
        resolved = (draws.min(axis=0) > 0) & (draws[0] > floors) & (draws.max(axis=0) < math.inf)
        if np.unique(point.column("step")[times[resolved]]).size >= 3:
            found.append(_law(point, name, times[resolved], np.log(draws.T[resolved].T)))
    return found


def _law(point: Point, observable: str, times: Array, logs: Floats) -> PowerLaw:
    # A run's sum is finite only if it has a value at every fitted time.
    with np.errstate(all="ignore"):
        sums = np.concatenate([block.sum(axis=1) for block in point.blocks(observable, times)])
        theory = np.log(point.column(f"theory_{observable}")[times])
    replicas, runs = int(np.isfinite(sums).sum()), point.counts.finished
    alpha = point.column("step")[times] / point.size
    decay = classify(alpha, logs, replicas)
    # Tails grow with time, and one of many times may look heavy by chance.
    late = history_of(point, observable, times[-_JUDGED_TIMES:])
    if replicas < runs:
        reason = f"Only {replicas:,} of {runs:,} runs last through the window: take an earlier one."
        decay = Decay("undecided", reason)
    elif 2 * sum(stats["heavy_tail"] for stats in late) > len(late):
        decay = Decay("undecided", HEAVY_TAIL)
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
    stable = [point for point in family if point.counts.done and not point.counts.diverged]
    time = shared_time(stable, observable, alpha) if stable and len(family) > 1 else None
    if time is None:
        return None
    stable = [point for point in stable if not ran_away(point, observable, time)]
    samples = dict(zip(stable, samples_of(stable, observable, time), strict=True))
    rivals = [sample for sample in samples.values() if sample.n and sample.is_fair]
    if not rivals:
        return None
    draws = np.hstack([s.widened(mean_draws([s.values[:, None]], s.point.size)) for s in rivals])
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
        diverged_rates=[
            float(point.keys[rate])
            for point in family
            if point.counts.diverged or (point.counts.done and point not in samples)
        ],
        tied_rates=rates[tied].tolist(),
        counts=sum((samples[p].counts if p in samples else p.counts for p in family), Counts()),
        point=winner.point.number,
    )
    if winner.is_heavy and not tied:
        found = replace(found, reason=HEAVY_TAIL)
        if all(s is winner or s.bounds[0] > winner.bounds[1] for s in rivals):
            return found
        return replace(found, eta=math.nan, confidence=math.nan, at_edge=False, point=-1)
    if at_zero[best]:
        return found
    if found.at_edge or rates[best - 1] <= 0:
        return replace(found, reason="The optimum may lie outside the sweep: add rates beyond it.")
    replicas = min(sample.n for sample in rivals)
    return replace(found, interpolated=lowest_rate(rates[rates > 0], draws[:, rates > 0], replicas))
