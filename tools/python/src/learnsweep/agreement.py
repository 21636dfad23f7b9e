"""Whether a point's mean follows its theory, at every recorded time."""

import math
from dataclasses import dataclass

import numpy as np

from ._types import Keys
from .estimates import Estimate, Finding
from .point import Point
from .sample import history_of, mean_from
from .scales import resolution

#: The theory is solved to this share of itself.
_ACCURACY = 1e-5


@dataclass(frozen=True, repr=False)
class Agreement(Finding):
    """`agrees` if the theory lies in the intervals at all the `times` tested, which hold together.

    `alpha`, `mean` and `theory` are those of the largest difference; of those that the errors do
    not explain, if there are any. A time is tested if the mean has an error there.
    """

    keys: Keys
    point: int
    observable: str
    times: int
    agrees: bool
    alpha: float
    mean: Estimate
    theory: float


def agreement(point: Point, observable: str) -> Agreement | None:
    theory = point.column(f"theory_{observable}")
    times = np.flatnonzero(np.isfinite(theory))
    if not (times.size and point.counts.finished):
        return None
    tested = [
        (int(time), stats)
        for time, stats in zip(times, history_of(point, observable, times), strict=True)
        if stats["n"] == point.counts.finished
        and stats["sem"] > resolution(point, observable, int(time), stats["mean"])
    ]
    found = []
    for time, stats in tested:
        mean, predicted = mean_from(stats, len(tested)), float(theory[time])
        slack, alpha = _ACCURACY * abs(predicted), float(point.alpha[time])
        agrees = mean.interval[0] - slack <= predicted <= mean.interval[1] + slack
        place = (point.keys, point.number, observable, len(tested))
        found.append(Agreement(*place, agrees, alpha, mean, predicted))
    return max(found, key=severity, default=None)


def severity(found: Agreement) -> tuple[bool, float]:
    """Whether it differs, and by what share of the theory. Noise about a theory of 0 is none."""
    gap = abs(found.mean.value / found.theory - 1) if found.theory else math.inf
    return not found.agrees, gap if found.theory or not found.agrees else 0
