"""Finite-size scaling: does the variance vanish as N grows, and where do the means go?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ._types import Floats, Keys
from .estimates import UNKNOWN, Estimate, Finding
from .fitting import FEWEST_SIZES, Measured, Polynomial
from .observables import chosen
from .point import Counts, Point, Source, common_keys, families, points_with, shared_time
from .sample import STOPPED, Sample, samples_of
from .scales import ran_away, resolution

Verdict = Literal["self-averaging", "not self-averaging", "undecided"]

CAVEAT = (
    "Samples speak only of typical runs. Events too rare to be sampled can still make the "
    "ensemble's mean and variance diverge: the walk looks self-averaging and is not. "
    "The audit command tests the conditions that rule this out."
)
FEWEST_REPLICAS = 16
SMALLEST_SPAN = 4
#: The variance counts as falling above the first exponent, and as flat below the second.
FALLING, FLAT = 0.5, 0.25
#: For each factor e in N, a settled mean moves by less than the first share of the runs' spread,
#: and is not seen to move by more than the second.
_MOST_DRIFT, _MOST_SEEN_DRIFT = 0.25, 0.05
_UNLIKELY = 0.001
_NO_RUNS = "No finished run has this observable."
_UNCLEAR = "The variance is neither clearly falling nor flat: add larger N, or replicas."
_LONG_TAIL = "Too few runs carry the variance: add replicas."
_UNSETTLED = (
    "The mean may still be moving with N, as it does while runs leave a plateau, so these sizes "
    "cannot tell: add much larger N and more replicas, or take an earlier time."
)


@dataclass(frozen=True, repr=False)
class Size(Finding):
    """The runs that remain at one N. `resolution` is the spread that rounding alone can cause."""

    N: int
    n: int
    mean: float
    sem: float
    var: float
    var_sem: float
    theory_var: float
    diverged: int
    ran_away: bool
    resolution: float
    stopped: int = 0
    #: Why the fits leave it out; empty if they do not.
    reason: str = ""

    @property
    def fluctuates(self) -> bool:
        return self.var > self.resolution * self.resolution


@dataclass(frozen=True, repr=False)
class SelfAveraging(Finding):
    """How the variance falls with N: as N to the power of minus `exponent`."""

    keys: Keys
    observable: str
    counts: Counts
    reason: str
    verdict: Verdict = "undecided"
    alpha: float | None = None
    exponent: float | None = None
    interval: tuple[float, float] | None = None
    sizes: list[Size] = field(default_factory=list, repr=False)
    caveat: str = field(default=CAVEAT, repr=False)


@dataclass(frozen=True, repr=False)
class Extrapolation(Finding):
    """The series `mean = limit + slope / N + …`, or NaN with a `reason`.

    `p_value` tests the shortest series that fits, or else the straight line. The numbers are those
    of a series with one term more, so their errors allow for what the data cannot rule out.
    """

    keys: Keys
    observable: str
    alpha: float
    theory: float
    sizes: list[Size] = field(repr=False)
    counts: Counts
    limit: Estimate = UNKNOWN
    slope: Estimate = UNKNOWN
    p_value: float = math.nan
    reason: str = ""


def self_averaging(
    source: Source, observable: str | None = None, alpha: float | None = None
) -> list[SelfAveraging]:
    """For each family of points that differ only in N, the exponent with which the variance falls,
    and a verdict on whether it vanishes.

    `alpha` defaults to the last time that all sizes share. Read `caveat` with the verdict.
    """
    members = points_with(source, observable)
    return [scaling_of(family, observable, alpha)[0] for family in families(members, "N")]


def extrapolate(
    source: Source, observable: str | None = None, alpha: float | None = None
) -> list[Extrapolation]:
    """The mean at N = ∞, for each family with two or more sizes whose runs differ."""
    swept = (family for family in families(points_with(source, observable), "N") if family[1:])
    return [found for family in swept if (found := scaling_of(family, observable, alpha)[1])]


def scaling_of(
    family: Sequence[Point], observable: str | None, alpha: float | None = None
) -> tuple[SelfAveraging, Extrapolation | None]:
    """Both analyses of one family, from one reading of its runs."""
    observable, keys = chosen(family, observable), common_keys(family, "N")
    time = shared_time(family, observable, alpha)
    if time is None:
        reason = _NO_RUNS if all(point.is_whole.all() for point in family) else STOPPED
        counts = sum((point.counts for point in family), Counts())
        return SelfAveraging(keys, observable, counts, reason), None
    samples, alpha = samples_of(family, observable, time), float(family[0].alpha[time])
    sizes = [_size(sample, time) for sample in samples if sample.n or not sample.is_fair]
    counts = sum((sample.counts for sample in samples), Counts())
    exponent, verdict, reason = _judge(sizes)
    value, interval = (exponent.value, exponent.interval) if exponent else (None, None)
    found = SelfAveraging(keys, observable, counts, reason, verdict, alpha, value, interval, sizes)
    if sum(size.fluctuates for size in sizes) < 2:
        return found, None
    theory = float(family[-1].column(f"theory_{observable}")[time])
    return found, _extrapolated(Extrapolation(keys, observable, alpha, theory, sizes, counts))


def _size(sample: Sample, time: int) -> Size:
    point, observable, stats = sample.point, sample.observable, sample.stats
    return Size(
        *(point.size, sample.n, stats["mean"], stats["sem"], stats["var"], stats["var_sem"]),
        theory_var=float(point.column(f"theory_var_{observable}")[time]) / point.size,
        diverged=sample.diverged,
        ran_away=ran_away(point, observable, time),
        resolution=resolution(point, observable, time, stats["mean"]),
        stopped=sample.counts.stopped,
        reason=sample.obstacle or _LONG_TAIL * math.isnan(stats["var_sem"]),
    )


def _judge(sizes: Sequence[Size]) -> tuple[Estimate | None, Verdict, str]:
    if not sizes:
        return None, "undecided", _NO_RUNS
    if any(size.stopped for size in sizes):
        return None, "undecided", STOPPED
    enough = [size for size in sizes if size.n >= FEWEST_REPLICAS and not size.diverged]
    largest = sizes[-1]
    if len(enough) >= FEWEST_SIZES and not (largest.diverged or any(s.fluctuates for s in enough)):
        return None, "self-averaging", "It is the same in every run, to rounding."
    blown = "The runs are blowing up, so their variance says little: take an earlier time."
    if _is_in_transit(sizes):
        return None, "undecided", blown if largest.ran_away else _UNSETTLED
    if largest.diverged or (largest.reason and largest.fluctuates):
        return None, "undecided", blown if largest.ran_away else _left_out([largest]).strip()
    usable = [size for size in enough if size.fluctuates and not size.reason]
    note = _left_out(sizes)
    if len(usable) < FEWEST_SIZES or usable[-1].N < SMALLEST_SPAN * usable[0].N:
        reason = (
            f"A verdict needs {FEWEST_SIZES} sizes that span a factor {SMALLEST_SPAN}, each with "
            f"{FEWEST_REPLICAS} runs."
        )
        return None, "undecided", reason + note

    # The larger sizes are fitted apart, since a variance a + b/N falls before it levels off.
    fit, large = _variances(usable), _variances(usable[len(usable) // 2 :]).term(1)
    exponent = fit.term(1) if fit.holds else large
    if exponent.interval[0] > FLAT and large.value > FALLING:
        return exponent, "self-averaging", "The variance falls as a power of N." + note
    if largest.ran_away:  # the corrections to the mean at finite N then outweigh the factor 1/N
        return None, "undecided", blown
    is_flat = min(exponent.interval[1], large.interval[1]) < FLAT and large.interval[0] < FLAT
    is_settled = _is_settled(usable)
    if is_flat and is_settled:
        return exponent, "not self-averaging", "The variance does not fall at large N." + note
    return (
        exponent if is_settled else None,
        "undecided",
        (_UNSETTLED if is_flat else _UNCLEAR) + note,
    )


def _left_out(sizes: Sequence[Size]) -> str:
    reasons: dict[str, list[str]] = {}
    for size in sizes:
        is_rounded = size.n > 1 and not (size.diverged or size.fluctuates)
        reason = "The runs agree to rounding." if is_rounded else size.reason
        reasons.setdefault(reason, []).append(f"{size.N:,}")
    return "".join(f" Left out: N = {'; '.join(at)}. {why}" for why, at in reasons.items() if why)


def _logs(sizes: Sequence[Size]) -> Floats:
    return np.log([float(size.N) for size in sizes])


def _means(sizes: Sequence[Size]) -> list[Measured]:
    """With the plain standard errors, even where a tail makes them too small."""
    return [
        Measured(s.mean, math.sqrt(s.var / s.n), np.fmin(s.n - 1, 2 * (s.var / s.var_sem) ** 2))
        for s in sizes
    ]


def _variances(sizes: Sequence[Size]) -> Polynomial:
    """The line whose slope is the exponent."""
    logs = [Measured(size.var, size.var_sem, size.n - 1).logarithm() for size in sizes]
    return Polynomial(-_logs(sizes), logs)


def _drift(sizes: Sequence[Size]) -> Estimate:
    """Of the mean for each factor e in N, in units of the spread of the runs."""
    return Polynomial(_logs(sizes), _means(sizes)).term(1).times(sizes[-1].var ** -0.5)


def _is_in_transit(sizes: Sequence[Size]) -> bool:
    """Whether the mean is seen to move with N, while the variance hardly falls."""
    fair = [size for size in sizes if size.fluctuates and not (size.diverged or size.stopped)]
    if len(fair) < 2 or fair[-1].var < fair[0].var * (fair[0].N / fair[-1].N) ** FALLING:
        return False
    drift = _drift(fair)
    return abs(drift.value) > _MOST_SEEN_DRIFT and not drift.interval[0] <= 0 <= drift.interval[1]


def _is_settled(sizes: Sequence[Size]) -> bool:
    """Whether the mean is known to move little with N."""
    drift = _drift(sizes)
    return abs(drift.value) + 2 * drift.error < _MOST_DRIFT


def _extrapolated(found: Extrapolation) -> Extrapolation:
    sizes = found.sizes
    usable = [size for size in sizes if size.fluctuates and not size.reason]
    if _is_in_transit(sizes):
        return replace(found, reason=_UNSETTLED)
    if len(usable) < FEWEST_SIZES:
        reason = f"The form limit + slope/N can be tested only with {FEWEST_SIZES} sizes."
        return replace(found, reason=reason + _left_out(sizes))
    # A series in 1/N describes the sizes at which the variance goes as 1/N too.
    if not (_variances(usable).term(1).value > FALLING or _is_settled(usable)):
        return replace(found, reason=_UNCLEAR)
    inverse, means = np.exp(_logs(usable[:1]) - _logs(usable)), _means(usable)
    for degree in (1, 2):
        if (short := Polynomial(inverse, means, degree)).holds:
            longer = Polynomial(inverse, means, degree + 1)
            doubts = [abs(longer.term(k).value - short.term(k).value) for k in (0, 1)]
            # A kink, or a start of order 1/√N, gives corrections in 1/√N.
            if (root := Polynomial(np.sqrt(inverse), means, degree)).p_value > _UNLIKELY:
                doubts[0] = max(doubts[0], abs(longer.term(0).value - root.term(0).value) / 2)
            limit, slope = longer.term(0, doubts[0]), longer.term(1, doubts[1]).times(usable[0].N)
            return replace(found, limit=limit, slope=slope, p_value=short.p_value)
    reason = "The means do not follow limit + slope/N: add larger N."
    return replace(found, p_value=Polynomial(inverse, means).p_value, reason=reason)
