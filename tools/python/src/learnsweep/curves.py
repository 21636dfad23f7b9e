"""Whether a stretch of a learning curve is a power law, an exponential or neither."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ._types import Array, Floats, InputError, Keys
from .bootstrap import estimate, mean_draws
from .estimates import UNKNOWN, Estimate, Finding, margin
from .observables import chosen
from .point import Counts, Point, Source, points_with
from .rounding import same_value
from .sample import HEAVY_TAIL, history_of
from .scales import is_error, rounding_floor
from .symmetry import target_changes, teacher_drifts

Shape = Literal["power law", "exponential", "no power law", "undecided"]

#: The *drift* is the change of the local slope across the window, as a share of the mean slope.
#: Real curves have corrections to their law, so a line may drift by this much.
_MOST_DRIFT = 0.3
#: The *bend* is the drift for each unit of ln alpha. It is 0 for a power law, 1 for an exponential
#: and −1 for an approach to a limit as 1/alpha.
_MOST_BEND, _RIVAL_BEND = 0.22, 0.9
#: That of an exponential that runs into a floor.
_RIVAL_TWIST = 0.5
#: A curve is flat if its exponent is surely smaller than this.
_FLAT = 0.1
#: A power is named only over this factor in alpha, and an exponential over this one in the mean.
_LEAST_SPAN, _LEAST_FALL = 2, 4
_MOST_FITTED_TIMES = 64
_JUDGED_TIMES = 3
_FLOOR = "The teacher drifts, so the error has a floor that no further examples remove."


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
    counts: Counts
    verdict: Shape
    reason: str
    exponent: Estimate = UNKNOWN
    prefactor: Estimate = UNKNOWN
    theory_exponent: float = math.nan
    decay_rate: Estimate = UNKNOWN
    theory_decay_rate: float = math.nan


class _Decay(NamedTuple):
    shape: Shape
    reason: str
    #: Whether one exponent describes the curve, as far as the data show.
    has_exponent: bool = False


class _Line(NamedTuple):
    rise: Estimate
    drift: Estimate
    #: Like the drift, but from the middle of the window to its ends, as in an S.
    twist: Estimate
    #: The departure from the line that noise cannot explain, as a share of the rise.
    misfit: float

    def fails(self, drift: float) -> bool:
        intervals = (self.drift.interval, self.twist.interval)
        # A parabola of that drift departs by drift/12. Other shapes get twice the room.
        return (
            any(low > drift or high < -drift for low, high in intervals) or self.misfit > drift / 6
        )


def power_laws(
    source: Source, observable: str | None = None, window: tuple[float, float] | None = None
) -> list[PowerLaw]:
    """The law of each point's learning curve: a power, an exponential or neither.

    A point needs three means above rounding in `window`, a range of alpha. If its teacher drifts,
    the `reason` warns that the law ends at a floor.

    The default window runs from a quarter of the point's last time to its end, and takes in at
    least four times. A point whose target changes with time is fitted only in a given window.
    """
    if window is not None and np.shape(window) != (2,):
        raise InputError("window must be a pair: the first and the last alpha of the fit")
    found = []
    for point in points_with(source, observable):
        name = chosen([point], observable)
        times = _fitted_times(point, name, window)
        if times.size < 3 or (window is None and target_changes(point.keys)):
            continue
        draws = mean_draws(point.blocks(name, times))
        floors = [rounding_floor(point, name, time) for time in times]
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
    decay = _classify(alpha, logs, replicas)
    # Tails grow with time, and one of many times may look heavy by chance.
    late = history_of(point, observable, times[-_JUDGED_TIMES:])
    if replicas < runs:
        reason = f"Only {replicas:,} of {runs:,} runs last through the window: take an earlier one."
        decay = _Decay("undecided", reason)
    elif 2 * sum(stats["heavy_tail"] for stats in late) > len(late):
        decay = _Decay("undecided", HEAVY_TAIL)
    if teacher_drifts(point.keys) and is_error(point, observable):
        decay = decay._replace(reason=f"{decay.reason} {_FLOOR}")
    law = PowerLaw(
        keys=point.keys,
        point=point.number,
        observable=observable,
        window=(float(point.alpha[times[0]]), float(point.alpha[times[-1]])),
        counts=point.counts_given(sums),
        verdict=decay.shape,
        reason=decay.reason,
    )
    with np.errstate(all="ignore"):
        if decay.has_exponent:
            intercept, slope = _fit(np.log(alpha), logs)
            return replace(
                law,
                exponent=estimate(-slope, replicas),
                prefactor=estimate(np.exp(intercept), replicas),
                theory_exponent=-float(_fit(np.log(alpha), theory)[1]),
            )
        if decay.shape == "exponential":
            rate, predicted = (-_fit(alpha, each)[1] for each in (logs, theory))
            return replace(
                law, decay_rate=estimate(rate, replicas), theory_decay_rate=float(predicted)
            )
    return law


def _fitted_times(point: Point, observable: str, window: tuple[float, float] | None) -> Array:
    alpha = point.alpha
    usable = point.recorded(observable) & (point.column("step") > 0)
    if not (usable.any() and point.counts.done):
        return np.empty(0, dtype=int)
    last = alpha[usable][-4:]
    low, high = (min(last[0], last[-1] / 4), math.inf) if window is None else window
    inside = (low <= alpha) & (alpha <= high)
    for end in (float(low), float(high)):
        nearest = int(np.abs(alpha - end).argmin())
        inside[nearest] |= same_value(float(alpha[nearest]), end)
    times = np.flatnonzero(usable & inside)
    return times[:: -max(1, math.ceil(times.size / _MOST_FITTED_TIMES))][::-1]


def _fit(x: Floats, draws: Floats, degree: int = 1) -> Floats:
    """Draws of the coefficients, from the constant up. `draws` has a column for each x."""
    coefficients: Floats = np.linalg.pinv(np.vander(x, degree + 1, increasing=True)) @ draws.T
    return coefficients


def _line(x: Floats, logs: Floats, covariance: Floats, replicas: int) -> _Line:
    x = (x - x[0]) / (x[-1] - x[0]) - 0.5
    (_, slope, curvature), rise = _fit(x, logs, 2), _fit(x, logs)[1]
    # This matrix takes values to their residuals from the least-squares line.
    residual = np.eye(x.size) - np.vander(x, 2, increasing=True) @ _fit(x, np.eye(x.size))
    noise = np.sqrt(np.abs((residual @ covariance * residual).sum(axis=1)))
    excess = (np.abs(residual @ logs[0]) - margin(replicas - 1, x.size) * noise).max()
    with np.errstate(all="ignore"):
        drift = estimate(2 * curvature / slope, replicas)
        twist = estimate(0.75 * _fit(x, logs, 3)[3] / rise, replicas) if x.size > 3 else UNKNOWN
        return _Line(estimate(rise, replicas), drift, twist, excess / abs(rise[0]))


def _classify(alpha: Floats, logs: Floats, replicas: int) -> _Decay:
    """`logs` are draws of the logarithm of the mean, at three or more distinct times."""
    width = math.log(alpha[-1] / alpha[0])
    deviations = logs - logs.mean(axis=0)
    covariance = deviations.T @ deviations / len(logs)
    power = _line(np.log(alpha), logs, covariance, replicas)
    straight = abs(power.drift.value) < width / 2
    if replicas < 2:
        return _Decay("undecided", "One run gives no errors to test a law with.", straight)
    low, high = power.rise.interval
    if low <= 0 <= high or abs(power.rise.value) < 1e-9:
        if max(-low, high) < _FLAT * width:
            return _Decay("no power law", "The mean is flat.")
        return _Decay("undecided", "The errors hide any trend: add replicas.")
    if power.fails(min(_MOST_DRIFT, _MOST_BEND * width)):
        exponential = _line(alpha, logs, covariance, replicas)
        falls = sorted(map(abs, exponential.rise.interval))
        if falls[1] > math.log(_LEAST_FALL) and not exponential.fails(_MOST_DRIFT):
            if falls[0] > math.log(_LEAST_FALL) and abs(exponential.drift.value) < _MOST_DRIFT:
                return _Decay("exponential", "The logarithm of the mean is linear in α.")
            return _Decay("undecided", "It is no power law, and may be exponential: add replicas.")
        low, high = power.drift.interval
        trend = "levels off" if high < 0 else "steepens" if low > 0 else "is not straight"
        if straight and not low <= 0 <= high:
            first, last = (
                -power.rise.value / width * (1 + s * power.drift.value / 2) for s in (-1, 1)
            )
            trend += f": its local exponent drifts from {first:.2f} to {last:.2f}"
        return _Decay("no power law", f"On logarithmic axes the curve {trend}.")
    if width < math.log(_LEAST_SPAN) or alpha.size < 4:
        return _Decay(
            "undecided", f"A law needs 4 times over a factor {_LEAST_SPAN} in α.", straight
        )
    drift, twist = (max(map(abs, found.interval)) for found in (power.drift, power.twist))
    if not (drift < _RIVAL_BEND * width and twist < _RIVAL_TWIST):
        return _Decay(
            "undecided", "The errors are too large to tell a law: add replicas.", straight
        )
    return _Decay("power law", "On logarithmic axes the curve is straight.", True)
