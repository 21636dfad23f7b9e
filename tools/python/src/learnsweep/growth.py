"""The times of an event that some runs have not had yet, and how their median grows with N."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from ._types import Floats
from .estimates import RISK, UNKNOWN, Estimate, Finding, margin
from .fitting import FEWEST_SIZES, Measured, Polynomial

Law = Literal["logarithmic", "power law"]
Verdict = Literal["constant", "logarithmic", "power law", "neither", "undecided"]

_FEWEST_RUNS = 5
_NORMAL_MARGIN = margin(math.inf)
#: No law is dropped above the first p-value. One is preferred if its own is so many times larger.
_REFUTED, _CLEARLY = 0.001, 20
#: A median is constant if it surely changes more slowly than this power of N.
_FLAT = 0.05
_FORMS = {"constant": "a + b/N", "logarithmic": "a + b ln N", "power law": "a power of N"}


@dataclass(frozen=True, repr=False)
class Fit(Finding):
    """`median = coefficient + growth · ln N`, or `median = coefficient · N^growth` for a power.

    The numbers are NaN if the medians contradict the law.
    """

    law: Law
    coefficient: Estimate
    growth: Estimate
    p_value: float

    def at(self, sizes: Floats) -> Floats:
        change = self.growth.value * np.log(sizes)
        if self.law == "power law":
            return self.coefficient.value * np.exp(change)
        return self.coefficient.value + change


class Events(NamedTuple):
    """At one N, `had` of the `runs` had the event by the time `limit`."""

    N: int
    runs: int
    had: int
    limit: float
    median: Estimate | None


@dataclass(frozen=True, repr=False)
class Growth(Finding):
    """How a median time grows with N. The fits are to the sizes `fitted`."""

    verdict: Verdict
    reason: str
    logarithmic: Fit | None = None
    power_law: Fit | None = None
    fitted: Sequence[int] = ()


def quantile(times: Floats, share: float) -> Estimate | None:
    """The time by which this share of the runs had the event, or None if that is not clear.

    `times` is infinite for a run that had none, and NaN for one that does not count. The number of
    runs before the true quantile is binomial, which gives the interval and from it the error.
    `summary` takes the same ranks.
    """
    ordered = np.sort(times[~np.isnan(times)])
    runs = ordered.size
    rank, spread = share * runs, math.sqrt(runs * share * (1 - share))
    first = max(math.floor(rank - _NORMAL_MARGIN * spread - 0.5), 0)
    last = min(math.ceil(rank + _NORMAL_MARGIN * spread - 0.5), runs - 1)
    if not runs or math.isinf(ordered[last]):
        return None
    value = float(ordered[[math.ceil(rank) - 1, math.floor(rank)]].mean())
    if runs < _FEWEST_RUNS:
        return Estimate(value)
    low, high = ordered[[first, last]].tolist()
    error = (high - low) / (last - first) * spread
    if share**runs + (1 - share) ** runs > RISK:  # it may lie beyond all the runs
        return Estimate(value, error)
    return Estimate(value, error, (low, high))


def blurred(found: Estimate, early: float, late: float) -> Estimate:
    """Allows for true times that may be so much earlier or later than the recorded ones."""
    low, high = found.interval
    error = math.hypot(found.error, max(early, late) / 2)
    return Estimate(found.value, error, (low - early, high + late))


def growth_of(sizes: Sequence[Events]) -> Growth:
    """Tests a limit, ln N and a power of N on the medians."""
    usable = {
        size.N: Measured(size.median.value, size.median.error, 2 * math.sqrt(size.runs))
        for size in sizes
        if size.median and size.median.value > 0 and size.median.error > 0
    }
    note = ""
    if unknown := [f"{size.N:,}" for size in sizes if not size.median]:
        note = f" There is no median at N = {'; '.join(unknown)}."
    if len(usable) < FEWEST_SIZES:
        return Growth("undecided", f"A law needs the median at {FEWEST_SIZES} sizes.{note}")
    # Corrections to scaling are largest at the smallest sizes.
    for first in range(len(usable) - FEWEST_SIZES + 1):
        fitted = dict([*usable.items()][first:])
        if (found := _judged(fitted, sizes)).verdict != "neither":
            start = f" No law fits all sizes, so this is from N = {min(fitted):,} on." * (first > 0)
            return replace(found, reason=found.reason + start + note)
    found = _judged(usable, sizes)
    return replace(found, reason=found.reason + note)


def _judged(medians: dict[int, Measured], sizes: Sequence[Events]) -> Growth:
    logs, values = np.log(np.array([*medians], dtype=float)), [*medians.values()]
    limit = Polynomial(np.exp(logs[0] - logs), values)
    line, power = Polynomial(logs, values), Polynomial(logs, [v.logarithm() for v in values])
    p_values = {"constant": limit.p_value, "logarithmic": line.p_value, "power law": power.p_value}
    if limit.term(0).interval[1] < min(values).value / 2:  # such as 0, which makes it a power
        p_values["constant"] = 0
    for size in sizes:  # a law is false if it puts the median before a time when few had the event
        if special.bdtr(size.had, size.runs, 0.5) < _REFUTED:
            x = math.log(size.N)
            ends = limit.at(min(medians) / size.N), line.at(x), _exponential(power.at(x))
            late = [law for law, e in zip(_FORMS, ends, strict=True) if e.interval[1] < size.limit]
            p_values |= dict.fromkeys(late, 0.0)

    def fit(law: Law, coefficient: Estimate, growth: Estimate) -> Fit:
        holds = p_values[law] > RISK or verdict == law
        return Fit(law, *((coefficient, growth) if holds else (UNKNOWN, UNKNOWN)), p_values[law])

    verdict, reason = _verdict(p_values, power.term(1))
    logarithmic = fit("logarithmic", line.term(0), line.term(1))
    power_law = fit("power law", _exponential(power.term(0)), power.term(1))
    return Growth(verdict, reason, logarithmic, power_law, [*medians])


def _exponential(found: Estimate) -> Estimate:
    with np.errstate(over="ignore"):
        value, low, high = np.exp([found.value, *found.interval]).tolist()
    return Estimate(value, value * found.error, (low, high))


def _verdict(p_values: dict[str, float], exponent: Estimate) -> tuple[Verdict, str]:
    laws: tuple[Verdict, ...] = ("constant", "logarithmic", "power law")
    *_, second, best = sorted(laws, key=p_values.__getitem__)
    if p_values[best] <= _REFUTED:
        return "neither", "No limit, no a + b ln N and no power of N fits the medians."
    low, high = exponent.interval
    if -_FLAT < low <= 0 <= high < _FLAT and p_values["constant"] > RISK:
        return "constant", "The median does not change with N, within its errors."
    if p_values[second] < min(RISK, p_values[best] / _CLEARLY):
        others = " or ".join(_FORMS[law] for law in laws if law != best)
        return best, f"The medians fit {_FORMS[best]}, and not {others}."
    forms = " and ".join(
        _FORMS[law] for law in laws if p_values[law] >= min(RISK, p_values[second])
    )
    return "undecided", f"The medians fit {forms} alike: add larger N, or replicas."
