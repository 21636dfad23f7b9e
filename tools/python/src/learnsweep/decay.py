"""Whether a stretch of a learning curve is a power law, an exponential or neither."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ._types import Floats
from .bootstrap import estimate
from .estimates import Estimate, margin

Shape = Literal["power law", "exponential", "no power law", "undecided"]

#: The *drift* is the change of the local slope across the window, as a share of the mean slope.
#: Real curves have corrections to their law, so a line may drift by this much.
_MOST_DRIFT = 0.3
#: The *bend* is the drift for each unit of ln alpha. It is 0 for a power law, 1 for an exponential
#: and −1 for an approach to a limit as 1/alpha.
_MOST_BEND, _RIVAL_BEND = 0.22, 0.9
#: A curve is flat if its exponent is surely smaller than this.
_FLAT = 0.1
#: A power is named only over this factor in alpha, and an exponential over this one in the mean.
_LEAST_SPAN, _LEAST_FALL = 2, 4


@dataclass(frozen=True)
class Decay:
    shape: Shape
    reason: str
    #: Whether one exponent describes the curve, as far as the data show.
    has_exponent: bool = False


@dataclass(frozen=True)
class _Line:
    rise: Estimate
    drift: Estimate
    #: The departure from the line that noise cannot explain, as a share of the rise.
    misfit: float

    def fails(self, drift: float) -> bool:
        low, high = self.drift.interval
        # A parabola of that drift departs by drift/12. Other shapes get twice the room.
        return low > drift or high < -drift or self.misfit > drift / 6


def _line(x: Floats, logs: Floats, covariance: Floats, replicas: int) -> _Line:
    x = (x - x[0]) / (x[-1] - x[0]) - 0.5
    powers = np.vander(x, 3)
    curvature, slope, _ = np.linalg.solve(powers.T @ powers, powers.T) @ logs.T
    centred = x - x.mean()
    along = centred / (centred @ centred)
    rise = logs @ along
    # This matrix takes values to their residuals from the least-squares line.
    residual = np.eye(x.size) - 1 / x.size - np.outer(centred, along)
    noise = np.sqrt(np.abs((residual @ covariance * residual).sum(axis=1)))
    with np.errstate(all="ignore"):
        misfit = (np.abs(residual @ logs[0]) - margin(replicas - 1, x.size) * noise).max() / abs(
            rise[0]
        )
        return _Line(estimate(rise, replicas), estimate(2 * curvature / slope, replicas), misfit)


def classify(alpha: Floats, logs: Floats, replicas: int) -> Decay:
    """`logs` are draws of the logarithm of the mean, at three or more distinct times."""
    width = math.log(alpha[-1] / alpha[0])
    deviations = logs - logs.mean(axis=0)
    covariance = deviations.T @ deviations / len(logs)
    power = _line(np.log(alpha), logs, covariance, replicas)
    straight = abs(power.drift.value) < width / 2
    if replicas < 2:
        return Decay("undecided", "One run gives no errors to test a law with.", straight)
    low, high = power.rise.interval
    if low <= 0 <= high or abs(power.rise.value) < 1e-9:
        if max(-low, high) < _FLAT * width:
            return Decay("no power law", "The mean is flat.")
        return Decay("undecided", "The errors hide any trend: add replicas.")
    if power.fails(min(_MOST_DRIFT, _MOST_BEND * width)):
        exponential = _line(alpha, logs, covariance, replicas)
        falls = sorted(map(abs, exponential.rise.interval))
        if falls[1] > math.log(_LEAST_FALL) and not exponential.fails(_MOST_DRIFT):
            if falls[0] > math.log(_LEAST_FALL) and abs(exponential.drift.value) < _MOST_DRIFT:
                return Decay("exponential", "The logarithm of the mean is linear in α.")
            return Decay("undecided", "It is no power law, and may be exponential: add replicas.")
        low, high = power.drift.interval
        trend = "levels off" if high < 0 else "steepens" if low > 0 else "is not straight"
        if straight and not low <= 0 <= high:
            first, last = (
                -power.rise.value / width * (1 + s * power.drift.value / 2) for s in (-1, 1)
            )
            trend += f": its local exponent drifts from {first:.2f} to {last:.2f}"
        return Decay("no power law", f"On logarithmic axes the curve {trend}.")
    if width < math.log(_LEAST_SPAN):
        return Decay("undecided", f"Widen the window to a factor {_LEAST_SPAN} in α.", straight)
    if not max(map(abs, power.drift.interval)) < _RIVAL_BEND * width:
        return Decay("undecided", "The errors are too large to tell a law: add replicas.", straight)
    return Decay("power law", "On logarithmic axes the curve is straight.", True)
