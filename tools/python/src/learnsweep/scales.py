"""The natural scales of the observables: below them lies rounding, and far above them a runaway."""

import math

import numpy as np

from ._facts import facts_at, lacking
from .keys import matrices_in
from .point import Point
from .roles import having, value_with
from .symmetry import symmetry_of
from .units import holds, unit_counts

#: The relative error that rounding can pile up in the weights over a long run.
ROUNDING = 1e-11
#: The error of a network against a typed target may be a difference of terms of order 1.
_CANCELLATION = 1e-14
_RUNAWAY_MARGIN = 10
#: Errors that do not depend on the length of the weights.
_BOUNDED = ("angle", "error_rate")
#: The numbers of a network that `q` leaves out, and the keys of their rates.
_OTHER_WEIGHTS = {"v": "eta_output", "biases": "eta_bias"}


def _scale(point: Point, observable: str) -> str | None:
    scale = point.roles.of_observable(observable).get("scale")
    return point.roles.of_task(point.keys).get("error") if scale == "task_error" else scale


def is_bounded(point: Point, observable: str) -> bool:
    return _scale(point, observable) in _BOUNDED


def is_error(point: Point, observable: str) -> bool:
    return _scale(point, observable) not in (None, "none", "overlap")


def _mean(point: Point, observable: str, time: int) -> float:
    samples = point.samples(observable, time)
    finite = samples[np.isfinite(samples)]
    return float((finite / finite.size).sum()) if finite.size else math.nan


def rounding_floor(point: Point, observable: str, time: int) -> float:
    """The size of a value that may be zero but for rounding.

    Errors are measured from a teacher of length 1, and `r` is a part of the student's length.
    `q` and `c` have no floor: they keep their digits however far they shrink.
    """
    scale = _scale(point, observable)
    if scale in _BOUNDED:
        return ROUNDING
    if scale == "squared_error":
        return ROUNDING**2
    if scale == "squared_distance":
        return _CANCELLATION if value_with(point.keys, "target", "") else ROUNDING**2
    if scale == "overlap" and (q := _mean(point, "q", time)) > 0:
        return ROUNDING * math.sqrt(q)
    return 0.0


def resolution(point: Point, observable: str, time: int, mean: float) -> float:
    """The spread around `mean` that rounding alone can cause."""
    return max(rounding_floor(point, observable, time), ROUNDING * abs(mean))


def _gain(point: Point, time: int) -> float:
    """By how much a schedule and an optimiser can have raised the rate up to this time."""
    facts, scaling = facts_at(point.ds, point.position), ("rate_factor", "teacher_lengths")
    if not facts and any(value_with(point.keys, role, "1") != "1" for role in scaling):
        lacking("the size of a schedule or a teacher, so no runaway is reported")
        return math.inf
    schedule = facts.get("schedule", {"alpha": [0], "mean": [1]})
    factor = float(np.interp(point.alpha[time], schedule["alpha"], schedule["mean"]))
    return max(1, factor) * _optimiser_gain(point, time)


def _optimiser_gain(point: Point, time: int) -> float:
    optimiser = value_with(point.keys, "optimiser", "sgd")
    memory = 1 / (1 - float(value_with(point.keys, "momentum", 0)))
    if optimiser in ("sgd", "nesterov"):
        return memory
    if optimiser in ("sign", "adam"):  # all N weights may move at the full rate
        return memory * math.sqrt(point.size)
    # A typed one may do that too, and its memories may hold the sum of all earlier steps.
    return math.sqrt(point.size) * (1 + float(point.alpha[time]) * point.size)


def ran_away(point: Point, observable: str, time: int) -> bool:
    """Whether the weights are blowing up, though no run need have overflowed yet.

    Steps of bounded size lengthen them as eta·alpha at most, as Hebb's rule does. An angle stays
    meaningful at any length, and a learner without a rate takes no such steps.
    """
    keys = point.keys
    rates = [float(rate) for rate in having(keys, "rate").values()]
    if is_bounded(point, observable) or ("learner" in keys and not rates):
        return False
    if not point.has_teacher:  # data have units of their own, so only growth can tell
        first, now = (_mean(point, "eg", index) for index in (0, time))
        return now > _RUNAWAY_MARGIN**2 * first > 0
    if any(_outgrew(point, name, rate, time) for name, rate in _OTHER_WEIGHTS.items()):
        return True
    length, reach = _mean(point, "q", time), max(rates, default=1) * float(point.alpha[time])
    if not length > _RUNAWAY_MARGIN * (1 + reach) * (1 + reach):  # the rest only raises the bar
        return False
    start = 1 + sum(float(value) ** 2 for value in having(keys, "amplitude").values())
    for value in having(keys, "start_length").values():
        if not isinstance(value, str):
            start += value
        elif matrices := list(matrices_in(value).values()):
            start += sum(row[unit] for unit, row in enumerate(matrices[0]))
    start += max(0, float(symmetry_of(point).lengths.max()) ** 2 - 1)
    growth = 1 + reach * _gain(point, time)
    return length > _RUNAWAY_MARGIN * start * growth * growth


def _outgrew(point: Point, name: str, rate: str, time: int) -> bool:
    """Whether output weights or biases are blowing up, which a small `eta` hides from `q`."""
    reach = float(point.keys.get(rate, 0)) * float(point.alpha[time])
    if not reach or not holds(point, name):
        return False
    count = unit_counts(point)[0]
    blocks = point.blocks(name, np.array([0, time]))
    largest = np.concatenate([np.abs(block[..., :count]).max(axis=-1) for block in blocks])
    if not (largest := largest[np.isfinite(largest).all(axis=1)]).size:
        return False
    first, now = (largest / len(largest)).sum(axis=0).tolist()
    # A unit's output, and so the step of its weight, may be as large as its field.
    scale = 1 + math.sqrt(_mean(point, "q", 0)) + float(symmetry_of(point).lengths.max())
    return bool(now > _RUNAWAY_MARGIN * scale * (1 + first) * (1 + reach * _gain(point, time)))
