"""The natural scales of the observables: below them lies rounding, and far above them a runaway."""

import json
import math

from .point import Point
from .statistics import moments

#: The relative error that rounding can pile up in the weights over a long run.
ROUNDING = 1e-11
_SQUARED_DISTANCES = ("eg", "error", "fisher_error", "kl_plugin", "kl_predictive")
_RUNAWAY_MARGIN = 10


def _is_angle(point: Point, observable: str) -> bool:
    return observable == "eg" and point.keys.get("task") not in ("linear", "committee")


def _mean_q(point: Point, time: int) -> float:
    return float(moments(point.samples("q", time))["mean"])


def rounding_floor(point: Point, observable: str, time: int) -> float:
    """The size of a value that may be zero but for rounding.

    Errors are measured from a teacher of length 1, and `r` is a part of the student's length.
    `q` and `c` have no floor: they keep their digits however far they shrink.
    """
    if _is_angle(point, observable):
        return ROUNDING
    if observable in _SQUARED_DISTANCES:
        return ROUNDING**2
    if observable == "r" and (q := _mean_q(point, time)) > 0:
        return ROUNDING * math.sqrt(q)
    return 0.0


def resolution(point: Point, observable: str, time: int, mean: float) -> float:
    """The spread around `mean` that rounding alone can cause."""
    return max(rounding_floor(point, observable, time), ROUNDING * abs(mean))


def ran_away(point: Point, observable: str, time: int) -> bool:
    """Whether the weights are blowing up, though no run need have overflowed yet.

    Steps of bounded size lengthen them as eta·alpha at most, as Hebb's rule does. An angle stays
    meaningful at any length, and a learner without a rate takes no such steps.
    """
    keys = point.keys
    if _is_angle(point, observable) or ("learner" in keys and "eta" not in keys):
        return False
    start = 1 + sum(float(keys.get(name, 0)) ** 2 for name in ("noise", "signal"))
    start += float(keys.get("q0", 0))
    if (matrices := str(keys.get("start"))).startswith("{"):
        start += sum(row[unit] for unit, row in enumerate(json.loads(matrices)["Q"]))
    growth = 1 + float(keys.get("eta", 1)) * float(point.alpha[time])
    return _mean_q(point, time) > _RUNAWAY_MARGIN * start * growth * growth
