"""Finite-size scaling: does the variance vanish as N grows, and where do the means go?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from ._types import Floats, Keys
from .bootstrap import Estimate, estimate, fit_line, moment_draws
from .point import (
    Counts,
    Point,
    Source,
    common_keys,
    families,
    points_with,
    shared_time,
    total_counts,
)
from .scales import ran_away, resolution
from .statistics import moments_of_each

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


@dataclass(frozen=True)
class Size:
    """The ensemble at one N. `resolution` is the spread that rounding alone can cause."""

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

    @property
    def fluctuates(self) -> bool:
        return self.var > self.resolution * self.resolution


@dataclass(frozen=True)
class SelfAveraging:
    """How the variance falls with N: as N to the power of minus `exponent`."""

    keys: Keys
    observable: str
    alpha: float | None
    exponent: float | None
    interval: tuple[float, float] | None
    verdict: Verdict
    reason: str
    sizes: list[Size]
    counts: Counts
    caveat: str = CAVEAT


@dataclass(frozen=True)
class Extrapolation:
    """The fit `mean = limit + slope / N`. A small `p_value` says that this form does not hold."""

    keys: Keys
    observable: str
    alpha: float
    limit: Estimate
    slope: Estimate
    p_value: float
    theory: float
    sizes: list[Size]
    counts: Counts


@dataclass(frozen=True)
class _Runs:
    samples: Floats
    size: int

    @cached_property
    def draws(self) -> tuple[Floats, Floats]:
        """Of the mean and the variance."""
        return moment_draws(self.samples, self.size)


_Ensembles = list[tuple[Size, _Runs]]


class _Measured(NamedTuple):
    family: Sequence[Point]
    observable: str
    time: int | None
    ensembles: _Ensembles
    counts: Counts


def self_averaging(
    source: Source, observable: str = "eg", alpha: float | None = None
) -> list[SelfAveraging]:
    """A verdict for each family of points that differ only in N.

    `alpha` defaults to the last time that all sizes share. Read `caveat` with the verdict.
    """
    return [
        _self_averaging(_measure(family, observable, alpha))
        for family in families(points_with(source, observable), "N")
    ]


def scaling_of(
    family: Sequence[Point], observable: str
) -> tuple[SelfAveraging, Extrapolation | None]:
    """Both analyses of one family, from one reading of its runs."""
    measured = _measure(family, observable, None)
    return _self_averaging(measured), _extrapolation(measured)


def _measure(family: Sequence[Point], observable: str, alpha: float | None) -> _Measured:
    time = shared_time(family, observable, alpha)
    if time is None:
        return _Measured(family, observable, time, [], total_counts(family))
    return _Measured(family, observable, time, *_ensembles(family, observable, time))


def _self_averaging(measured: _Measured) -> SelfAveraging:
    family, observable, time, ensembles, counts = measured
    exponent, verdict, reason = _judge(ensembles)
    if counts.stopped or (time is None and not all(p.is_whole.all() for p in family)):
        exponent, verdict = None, "undecided"
        reason = "Runs had stopped, and those that remain are no random sample."
    return SelfAveraging(
        keys=common_keys(family, "N"),
        observable=observable,
        alpha=None if time is None else float(family[0].alpha[time]),
        exponent=exponent.value if exponent else None,
        interval=exponent.interval if exponent else None,
        verdict=verdict,
        reason=reason,
        sizes=[size for size, _ in ensembles],
        counts=counts,
    )


def _ensembles(family: Sequence[Point], observable: str, time: int) -> tuple[_Ensembles, Counts]:
    ensembles, counts = [], Counts()
    every = [point.samples(observable, time) for point in family]
    for point, samples, stats in zip(family, every, moments_of_each(every), strict=True):
        given = point.counts_given(samples)
        counts += given
        lost = int(np.isinf(point.samples("q", time)).sum()) if point.counts.diverged else 0
        size = Size(
            N=point.size,
            n=int(stats["n"]),
            mean=stats["mean"],
            sem=stats["sem"],
            var=stats["var"],
            var_sem=stats["var_sem"],
            theory_var=float(point.column(f"theory_var_{observable}")[time]) / point.size,
            diverged=lost,
            ran_away=ran_away(point, observable, time),
            resolution=resolution(point, observable, time, stats["mean"]),
            stopped=given.stopped,
        )
        if size.n or size.diverged or size.stopped:
            ensembles.append((size, _Runs(samples, size.N)))
    return ensembles, counts


def _judge(ensembles: _Ensembles) -> tuple[Estimate | None, Verdict, str]:
    if not ensembles:
        return None, "undecided", "No finished run has this observable."
    largest = ensembles[-1][0]
    if largest.diverged:
        reason = f"{largest.diverged} runs diverged at the largest size, so it has no variance."
        return None, "undecided", reason
    usable = [(s, runs) for s, runs in ensembles if s.n >= FEWEST_REPLICAS and not s.diverged]
    if len(usable) >= FEWEST_SIZES and not any(size.fluctuates for size, _ in usable):
        return None, "self-averaging", "It is the same in every run, to rounding."
    rounded = ", ".join(str(size.N) for size, _ in usable if not size.fluctuates)
    note = f" At N = {rounded} the runs agree to rounding, and are not fitted." if rounded else ""
    usable = [(size, runs) for size, runs in usable if size.fluctuates]
    if len(usable) < FEWEST_SIZES or usable[-1][0].N < SMALLEST_SPAN * usable[0][0].N:
        reason = (
            f"A verdict needs {FEWEST_SIZES} sizes that span a factor {SMALLEST_SPAN}, each with "
            f"{FEWEST_REPLICAS} runs and none diverged."
        )
        return _exponent(usable) if len(usable) > 1 else None, "undecided", reason + note

    overall = _exponent(usable)
    verdict, reason = _verdict(overall, _exponent(usable[len(usable) // 2 :]))
    if verdict == "not self-averaging" and largest.ran_away:
        # In a blow-up, the corrections to the mean at finite N outweigh the factor 1/N.
        verdict, reason = "undecided", "The runs are blowing up, so their variance says little."
    if left_out := [str(size.N) for size, _ in ensembles if size.diverged]:
        reason += f" Runs diverged at N = {', '.join(left_out)}, which the fit leaves out."
    return overall, verdict, reason + note


def _verdict(overall: Estimate, large: Estimate) -> tuple[Verdict, str]:
    """The larger sizes are fitted apart, since a variance a + b/N falls before it levels off."""
    if large.interval[1] < FLAT or (overall.interval[1] < FLAT and large.interval[0] < FLAT):
        return "not self-averaging", "The variance does not fall at the larger sizes."
    if overall.interval[0] > FALLING and large.interval[1] > FALLING:
        return "self-averaging", "The variance falls as a power of N."
    return "undecided", "The variance is neither clearly falling nor flat: add sizes or replicas."


def _exponent(ensembles: _Ensembles) -> Estimate:
    draws = np.array([runs.draws[1] for _, runs in ensembles]).T
    sizes = np.array([size.N for size, _ in ensembles], dtype=float)
    replicas = np.array([size.n for size, _ in ensembles], dtype=float)
    with np.errstate(all="ignore"):
        _, slope = fit_line(np.log(sizes), np.log(draws), replicas)
    return estimate(-slope, int(replicas.min()))


def extrapolate(
    source: Source, observable: str = "eg", alpha: float | None = None
) -> list[Extrapolation]:
    """The mean at N = ∞, for each family with two or more sizes at which no run was lost."""
    return [
        found
        for family in families(points_with(source, observable), "N")
        if len(family) > 1 and (found := _extrapolation(_measure(family, observable, alpha)))
    ]


def _extrapolation(measured: _Measured) -> Extrapolation | None:
    family, observable, time, ensembles, counts = measured
    usable = [(s, x) for s, x in ensembles if s.fluctuates and not (s.diverged or s.stopped)]
    if time is None or len(usable) < 2:
        return None
    sizes = [size for size, _ in usable]
    draws = np.array([runs.draws[0] for _, runs in usable]).T
    inverse = np.array([1 / size.N for size in sizes])
    weights = np.array([size.sem**-2 for size in sizes])
    limit, slope = fit_line(inverse, draws, weights)
    chi_square = weights @ (draws[0] - limit[0] - slope[0] * inverse) ** 2
    replicas = min(size.n for size in sizes)
    return Extrapolation(
        keys=common_keys(family, "N"),
        observable=observable,
        alpha=float(family[0].alpha[time]),
        limit=estimate(limit, replicas),
        slope=estimate(slope, replicas),
        p_value=float(special.chdtrc(len(sizes) - 2, chi_square) if sizes[2:] else np.nan),
        theory=float(family[-1].column(f"theory_{observable}")[time]),
        sizes=sizes,
        counts=counts,
    )
