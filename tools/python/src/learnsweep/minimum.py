"""Where a curve that is known at a few places has its minimum."""

import math

import numpy as np
from numpy.polynomial import Polynomial

from ._types import Floats
from .bootstrap import estimate
from .estimates import Estimate

#: The shift that one more place causes is only the first term of the parabola's error.
_SAFETY = 3
#: The steepest side may be this many times as curved as the flattest.
_MOST_ASYMMETRY = 4


def lowest_rate(rates: Floats, draws: Floats, replicas: int) -> Estimate:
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
    low, high = sampled.value - below, sampled.value + above
    if math.isfinite(sampled.error):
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
