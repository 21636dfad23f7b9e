"""Finite-size scaling: does the variance vanish as N grows, and where do the means go?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from ._types import Floats, Keys
from .estimates import UNKNOWN, Estimate, Finding
from .fitting import Measured, Polynomial
from .observables import chosen
from .point import Counts, Point, Source, common_keys, families, points_with, shared_time
from .sample import Sample, samples_of
from .scales import ran_away, resolution

Verdict = Literal["self-averaging", "not self-averaging", "undecided"]

CAVEAT = (
    "Samples speak only of typical runs. Events too rare to be sampled can still make the "
    "ensemble's mean and variance diverge: the walk looks self-averaging and is not. "
    "The audit command tests the conditions that rule this out."
)
FEWEST_SIZES = 3
FEWEST_REPLICAS = 16
SMALLEST_SPAN = 4
#: The variance counts as falling above the first exponent, and as flat below the second.
FALLING, FLAT = 0.5, 0.25
#: For each factor e in N, a settled mean moves by less than the first share of the runs' spread,
#: and is not seen to move by more than the second.
_MOST_DRIFT, _MOST_SEEN_DRIFT = 0.25, 0.05
_UNLIKELY = 0.001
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
    alpha: float | None
    exponent: float | None
    interval: tuple[float, float] | None
    verdict: Verdict
    reason: str
    sizes: list[Size] = field(repr=False)
    counts: Counts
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
    limit: Estimate
    slope: Estimate
    p_value: float
    theory: float
    sizes: list[Size] = field(repr=False)
    counts: Counts
    reason: str = ""


class _Family(NamedTuple):
    members: Sequence[Point]
    observable: str
    time: int | None
    sizes: list[Size]
    counts: Counts


def self_averaging(
    source: Source, observable: str | None = None, alpha: float | None = None
) -> list[SelfAveraging]:
    """A verdict for each family of points that differ only in N.

    `alpha` defaults to the last time that all sizes share. Read `caveat` with the verdict.
    """
    return [
        _self_averaging(_measure(family, chosen(family, observable), alpha))
        for family in families(points_with(source, observable), "N")
    ]


def extrapolate(
    source: Source, observable: str | None = None, alpha: float | None = None
) -> list[Extrapolation]:
    """The mean at N = ∞, for each family with two or more sizes whose runs differ."""
    return [
        found
        for family in families(points_with(source, observable), "N")
        if family[1:]
        and (found := _extrapolation(_measure(family, chosen(family, observable), alpha)))
    ]


def scaling_of(
    family: Sequence[Point], observable: str
) -> tuple[SelfAveraging, Extrapolation | None]:
    """Both analyses of one family, from one reading of its runs."""
    measured = _measure(family, observable, None)
    return _self_averaging(measured), _extrapolation(measured)


def _measure(members: Sequence[Point], observable: str, alpha: float | None) -> _Family:
    time = shared_time(members, observable, alpha)
    if time is None:
        return _Family(members, observable, time, [], sum((p.counts for p in members), Counts()))
    samples = samples_of(members, observable, time)
    sizes = [_size(s, observable, time) for s in samples if s.n or not s.is_fair]
    return _Family(members, observable, time, sizes, sum((s.counts for s in samples), Counts()))


def _size(sample: Sample, observable: str, time: int) -> Size:
    point, stats = sample.point, sample.stats
    return Size(
        *(point.size, sample.n, stats["mean"], stats["sem"], stats["var"], stats["var_sem"]),
        theory_var=float(point.column(f"theory_var_{observable}")[time]) / point.size,
        diverged=sample.diverged,
        ran_away=ran_away(point, observable, time),
        resolution=resolution(point, observable, time, stats["mean"]),
        stopped=sample.counts.stopped,
        reason=sample.obstacle or _LONG_TAIL * math.isnan(stats["var_sem"]),
    )


def _self_averaging(family: _Family) -> SelfAveraging:
    members, observable, time, sizes, counts = family
    exponent, verdict, reason = _judge(sizes)
    if counts.stopped or (time is None and not all(p.is_whole.all() for p in members)):
        exponent, verdict = None, "undecided"
        reason = "Runs had stopped, and the rest are no fair sample: run it without until."
    return SelfAveraging(
        keys=common_keys(members, "N"),
        observable=observable,
        alpha=None if time is None else float(members[0].alpha[time]),
        exponent=exponent.value if exponent else None,
        interval=exponent.interval if exponent else None,
        verdict=verdict,
        reason=reason,
        sizes=sizes,
        counts=counts,
    )


def _judge(sizes: Sequence[Size]) -> tuple[Estimate | None, Verdict, str]:
    if not sizes:
        return None, "undecided", "No finished run has this observable."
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
    if not _is_settled(usable):
        return None, "undecided", _UNSETTLED + note
    if min(exponent.interval[1], large.interval[1]) < FLAT and large.interval[0] < FLAT:
        return exponent, "not self-averaging", "The variance does not fall at large N." + note
    reason = "The variance is neither clearly falling nor flat: add sizes or replicas."
    return exponent, "undecided", reason + note


def _left_out(sizes: Sequence[Size]) -> str:
    reasons: dict[str, list[str]] = {}
    for size in sizes:
        if size.diverged or size.fluctuates:
            reason = size.reason
        else:
            reason = "The runs agree to rounding." * (size.n > 1)
        reasons.setdefault(reason, []).append(f"{size.N:,}")
    return "".join(f" Left out: N = {'; '.join(at)}. {why}" for why, at in reasons.items() if why)


def _logs(sizes: Sequence[Size]) -> Floats:
    return np.log([float(size.N) for size in sizes])


def _means(sizes: Sequence[Size]) -> list[Measured]:
    """With the plain standard errors, even where a tail makes them too small."""
    freedoms = (np.fmin(s.n - 1, 2 * (s.var / s.var_sem) ** 2) for s in sizes)
    return [
        Measured(s.mean, math.sqrt(s.var / s.n), f) for s, f in zip(sizes, freedoms, strict=True)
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


def _extrapolation(family: _Family) -> Extrapolation | None:
    members, observable, time, sizes, counts = family
    if time is None or sum(size.fluctuates for size in sizes) < 2:
        return None
    usable = [size for size in sizes if size.fluctuates and not size.reason]
    found = Extrapolation(
        *(common_keys(members, "N"), observable, float(members[0].alpha[time])),
        *(UNKNOWN, UNKNOWN, math.nan),
        theory=float(members[-1].column(f"theory_{observable}")[time]),
        sizes=usable,
        counts=counts,
    )
    if _is_in_transit(sizes):
        return replace(found, reason=_UNSETTLED)
    if len(usable) < FEWEST_SIZES:
        reason = f"The form limit + slope/N can be tested only with {FEWEST_SIZES} sizes."
        return replace(found, reason=reason + _left_out(sizes))
    # A series in 1/N describes the sizes at which the variance goes as 1/N too.
    if not (_variances(usable).term(1).value > FALLING or _is_settled(usable)):
        return replace(found, reason=_UNSETTLED)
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
