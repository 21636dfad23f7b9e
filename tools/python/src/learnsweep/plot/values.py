"""One value for each point or finding, whatever the result, for the figures against keys."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from .._types import Floats, InputError, Keys
from ..estimates import Estimate
from ..growth import quantile
from ..keys import distinct, find_key, labels
from ..point import STOP, Counts, Point, Source, common_keys, families, points, shared_time
from ..scales import ran_away, rounding_floor
from ..statistics import moments
from ..stopping import StopTime, stop_times, stopping_points
from . import style
from .theory import drawable, is_theory, only_runs

Statistic = Literal["mean", "median", "var"]

_WORDS = {"mean": "mean", "median": "median", "var": "variance of"}
_FIELD_LABELS = {"eta": "best swept rate", "interpolated": "best rate", "ratio": "efficiency"}


class Value(NamedTuple):
    keys: Keys
    value: float
    error: float = math.nan
    theory: float = math.nan
    counts: Counts = Counts()
    kept: int = 1
    runs: int = 1
    unstable: bool = False
    rounded: bool = False
    #: Whether the result is only known to lie above `value`.
    is_bound: bool = False
    #: A result that is no number, such as a verdict.
    word: str = ""


class Group(NamedTuple):
    """Values that differ only in the keys of the axes."""

    name: str
    values: list[Value]
    notes: Sequence[str] = ()
    #: For each law that was fitted, its curve.
    fits: Sequence[tuple[str, Floats, Floats]] = ()


class Results(NamedTuple):
    axes: list[str]
    label: str
    groups: list[Group]
    only_theory: bool = False
    #: Whether the sign of a value matters more than its size.
    is_signed: bool = False


def results_over(
    source: Source | Sequence[Any] | pd.DataFrame,
    axes: Sequence[str],
    result: str,
    alpha: float | None,
    statistic: Statistic | None,
) -> Results:
    if statistic not in (None, *_WORDS):
        raise InputError(f"statistic must be mean, median or var, and is {statistic}")
    if isinstance(source, pd.DataFrame):
        return _of_fixed_points(source, axes, result)
    if isinstance(source, list | tuple) and source and all(map(_is_finding, source)):
        return _of_findings(*_using(source, axes), result)
    members, result = (
        (points(only_runs(source)), STOP) if result == STOP else drawable(source, result, *axes)
    )
    members, axes = _using(members, axes)
    statistic, at = statistic or ("median" if result == STOP else "mean"), ""
    if result == STOP:
        members = stopping_points(members)
        if not members or statistic == "var":
            raise InputError(f"{STOP} needs finished runs with an until, and a mean or a median")
        values = {point: _stop_value(point, statistic) for point in members}
    else:
        done = [point for point in members if point.counts.done] or members
        if is_theory(members):  # one flow that ends early must not set the time for all
            done = [max(members, key=lambda point: point.recorded(result).sum())]
        time = shared_time(done, result, alpha)
        if time is None:
            raise InputError(f"no finished run has {result}, or runs had stopped: name an alpha")
        values = {point: _sample_value(point, result, time, statistic) for point in members}
        at = rf" at $\alpha$ = {members[0].alpha[time]:g}"
    label = f"{_WORDS[statistic]} {style.symbol(result)}"
    if statistic == "mean" and len(axes) == 1:  # otherwise there is no room for the words
        label = style.axis_label(result, members)
    found = families(members, *axes)
    names = map(style.literal, labels([common_keys(family, *axes) for family in found]))
    groups = [Group(n, [values[point] for point in f]) for n, f in zip(names, found, strict=True)]
    return Results(axes, label + at, groups, is_theory(members))


def _is_finding(item: object) -> bool:
    return dataclasses.is_dataclass(item) and hasattr(item, "keys") and not isinstance(item, Point)


def _using(items: Sequence[Any], axes: Sequence[str]) -> tuple[list[Any], list[str]]:
    """The points or findings that have all these keys, and the keys as they spell them."""
    names = [find_key([item.keys for item in items], name) for name in axes]
    users = [item for item in items if all(name in item.keys for name in names)]
    if not users or len(set(names)) < len(names):
        raise InputError(f"this needs two different keys of one point, not {' and '.join(names)}")
    return users, names


def measured(keys: Keys, number: Estimate | float | str | None, counts: Counts) -> Value:
    if isinstance(number, Estimate):
        return Value(keys, number.value, number.error, counts=counts)
    if isinstance(number, str | bool):
        return Value(keys, math.nan, counts=counts, word=str(number))
    return Value(keys, math.nan if number is None else number, counts=counts)


def median_stop(found: StopTime) -> Value:
    """If most runs were still going at the last time, that time is a bound."""
    if not found.median and 2 * found.stopped <= found.counts.finished:
        return Value(found.keys, found.limit, counts=found.counts, is_bound=True)
    return measured(found.keys, found.median, found.counts)


def _stop_value(point: Point, statistic: Statistic) -> Value:
    (found,) = stop_times(point)
    value = (
        median_stop(found)
        if statistic == "median"
        else measured(point.keys, found.mean, point.counts)
    )
    if math.isfinite(value.value):
        return value
    bound = found.restricted_mean.value
    if statistic == "median":  # barely reached, so only its lower end is known
        runs = point.counts.finished
        bound = float(np.sort(point.stops)[max(0, int(runs / 2 - math.sqrt(runs)))])
    return value._replace(value=bound, is_bound=True)


def is_unstable(point: Point, observable: str, time: int) -> bool:
    return bool(point.counts.diverged or (point.counts.done and ran_away(point, observable, time)))


def _sample_value(point: Point, observable: str, time: int, statistic: Statistic) -> Value:
    samples = point.samples(observable, time)
    stats = {name: float(value) for name, value in moments(samples).items()}
    error, theory = stats["sem"], float(point.column(f"theory_{observable}")[time])
    if statistic == "var":
        error = stats["var_sem"]
        theory = float(point.column(f"theory_var_{observable}")[time]) / point.size
    elif statistic == "median" and stats["n"] > 1:
        median = quantile(np.where(np.isfinite(samples), samples, np.nan), 0.5)
        error = median.error if median else math.nan
    value, counts = stats[statistic], point.counts_given(samples)
    if is_theory([point]):
        value, counts = theory, point.counts
    return Value(
        *(point.keys, value, error, theory, counts),
        kept=int(stats["n"]),
        runs=counts.finished + counts.failed,
        unstable=is_unstable(point, observable, time),
        rounded=0 <= stats["mean"] < rounding_floor(point, observable, time),
    )


def _of_fixed_points(frame: pd.DataFrame, axes: Sequence[str], result: str) -> Results:
    """The first row of each point, in a table from `stability`. Its keys come before `alpha`."""
    names = [str(name) for name in frame.columns]
    if "alpha" not in names or frame.empty:
        raise InputError("pass rows of what learnsweep.stability returns, with its columns")
    keys, results = names[: names.index("alpha")], names[names.index("alpha") :]
    firsts = frame.drop_duplicates(keys)
    rows, axes = _using(
        [
            SimpleNamespace(
                keys={key: row[key] for key in keys if pd.notna(row[key]) and row[key] != ""},
                **{name: row[name] for name in results if name != "note"},
            )
            for row in firsts.to_dict("records")
        ],
        axes,
    )
    # The table does not say which keys only follow others.
    if distinct([row.keys for row in rows], axes) == len(rows):
        for row in rows:
            row.keys = {name: row.keys[name] for name in axes}
    found = _of_findings(rows, axes, result)
    which = " at the first fixed point" * (len(firsts) < len(frame))
    return found._replace(label=found.label + which, is_signed=result == "growth")


def _of_findings(findings: Sequence[Any], axes: list[str], field: str) -> Results:
    fields = [
        name
        for name in vars(findings[0])
        if all(
            isinstance(getattr(f, name, ()), Estimate | float | int | str | None) for f in findings
        )
    ]
    if field not in fields:
        raise InputError(f"these findings have no number {field}; they have {', '.join(fields)}")
    references = {getattr(finding, "reference", "") for finding in findings}
    groups: dict[str, list[Value]] = defaultdict(list)
    for finding, name in zip(findings, labels([f.keys for f in findings], *axes), strict=True):
        value = measured(
            finding.keys, getattr(finding, field), getattr(finding, "counts", Counts())
        )
        theory = getattr(finding, "theory" if field == "limit" else f"theory_{field}", None)
        if len(references) > 1:
            name = f"{name} against {finding.reference}".strip()
        groups[name].append(value if theory is None else value._replace(theory=theory))
    label = _FIELD_LABELS.get(field, style.literal(field.replace("_", " ")))
    return Results(axes, label, [Group(style.literal(name), groups[name]) for name in groups])
