"""Any result against any key."""

from __future__ import annotations

import dataclasses
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .._types import Array, Floats, Keys, KeyValue
from ..estimates import Estimate
from ..growth import quantile
from ..keys import find_key, format_value, labels
from ..point import (
    STOP,
    Counts,
    Point,
    Source,
    common_keys,
    families,
    points,
    points_with,
    shared_time,
)
from ..results import InputError
from ..scales import ran_away, rounding_floor
from ..statistics import moments
from ..stopping import stop_times, stopping_points
from . import style
from .curves import error_range
from .frame import Frame, View

if TYPE_CHECKING:
    from typing_extensions import Unpack

Statistic = Literal["mean", "median", "var"]

_FEWEST_FOR_CURVE = 5
_WORDS = {"mean": "", "median": "median ", "var": "variance of the "}
_FIELD_LABELS = {"eta": "best swept rate", "interpolated": "best rate", "ratio": "efficiency"}


class _Value(NamedTuple):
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


_Series = list[tuple[str, list[_Value]]]


def against(
    source: Source | Sequence[Any],
    key: str,
    result: str = "eg",
    alpha: float | None = None,
    ax: Axes | None = None,
    *,
    statistic: Statistic | None = None,
    theory: bool = True,
    **view: Unpack[View],
) -> Axes:
    """A result against a key, with a series for each combination of the other keys.

    For points, `result` is an observable, taken at `alpha` or at the last time that all share, or
    `alpha_stop`. `statistic` is the mean by default, and the median for `alpha_stop`. For a list of
    findings, such as `best_rates` returns, `result` is the name of one of their numbers.
    """
    frame = Frame(**view)
    if statistic not in (None, *_WORDS):
        raise InputError(f"statistic must be mean, median or var, and is {statistic}")
    if isinstance(source, list | tuple) and source and all(map(_is_finding, source)):
        key = find_key([finding.keys for finding in source], key)
        series = _of_findings(source, key, result)
        label = _FIELD_LABELS.get(result, style.literal(result.replace("_", " ")))
    else:
        members = points(source) if result == STOP else points_with(source, result)
        key = find_key([point.keys for point in members], key)
        members = [point for point in members if key in point.keys]
        series, label = _of_points(members, key, result, alpha, statistic)
    ax = frame.axes(ax)
    ax.set_ylabel(label)
    return frame.finish(ax, _draw(ax, series, key, frame, theory))


def _is_finding(item: object) -> bool:
    return dataclasses.is_dataclass(item) and hasattr(item, "keys") and not isinstance(item, Point)


def _of_points(
    members: list[Point], key: str, result: str, alpha: float | None, statistic: Statistic | None
) -> tuple[_Series, str]:
    label = style.axis_label(result, members)
    if result == STOP:
        statistic = statistic or "median"
        members = stopping_points(members)
        if not members or statistic == "var":
            raise InputError(f"{STOP} needs finished runs with an until, and a mean or a median")
        values = {point: _stop_value(point, statistic) for point in members}
    else:
        statistic = statistic or "mean"
        done = [point for point in members if point.counts.done] or members
        time = shared_time(done, result, alpha)
        if time is None:
            raise InputError(f"no finished run has {result}, or runs had stopped: name an alpha")
        values = {point: _sample_value(point, result, time, statistic) for point in members}
        label += rf" at $\alpha$ = {members[0].alpha[time]:g}"
    groups = families(members, key)
    names = labels([common_keys(group, key) for group in groups])
    series = [(n, [values[point] for point in g]) for n, g in zip(names, groups, strict=True)]
    return series, _WORDS[statistic] + label


def _stop_value(point: Point, statistic: Statistic) -> _Value:
    (found,) = stop_times(point)
    if known := found.median if statistic == "median" else found.mean:
        return _Value(point.keys, known.value, known.error, counts=point.counts)
    bound = found.restricted_mean.value
    if statistic == "median" and 2 * found.stopped <= point.counts.finished:
        bound = found.limit
    elif statistic == "median":  # barely reached, so only its lower end is known
        times = np.sort(point.stops[np.isfinite(point.stops)])
        runs = point.counts.finished
        bound = float(times[max(0, int(runs / 2 - math.sqrt(runs)))])
    return _Value(point.keys, bound, counts=point.counts, is_bound=True)


def _sample_value(point: Point, observable: str, time: int, statistic: Statistic) -> _Value:
    samples = point.samples(observable, time)
    stats = {name: float(value) for name, value in moments(samples).items()}
    error, theory = stats["sem"], float(point.column(f"theory_{observable}")[time])
    if statistic == "var":
        error = stats["var_sem"]
        theory = float(point.column(f"theory_var_{observable}")[time]) / point.size
    elif statistic == "median":
        found = quantile(np.where(np.isfinite(samples), samples, np.nan), 0.5)
        error = found.error if found else math.nan
    counts = point.counts_given(samples)
    return _Value(
        *(point.keys, stats[statistic], error, theory, counts),
        kept=int(stats["n"]),
        runs=counts.finished + counts.failed,
        unstable=counts.diverged > 0 or (counts.done > 0 and ran_away(point, observable, time)),
        rounded=0 <= stats["mean"] < rounding_floor(point, observable, time),
    )


def _of_findings(findings: Sequence[Any], key: str, field: str) -> _Series:
    numbers = [
        name.name
        for name in dataclasses.fields(findings[0])
        if any(isinstance(getattr(f, name.name, None), Estimate | float) for f in findings)
    ]
    if field not in numbers:
        raise InputError(f"these findings have no number {field}; they have {', '.join(numbers)}")
    findings = [finding for finding in findings if key in finding.keys]
    references = {getattr(finding, "reference", "") for finding in findings}
    series: dict[str, list[_Value]] = defaultdict(list)
    for finding, name in zip(findings, labels([f.keys for f in findings], key), strict=True):
        number = getattr(finding, field)
        value, error = (
            (number.value, number.error) if isinstance(number, Estimate) else (number, math.nan)
        )
        theory = getattr(finding, "theory" if field == "limit" else f"theory_{field}", math.nan)
        if len(references) > 1:
            name = f"{name} against {finding.reference}".strip()
        counts = getattr(finding, "counts", Counts())
        series[name].append(
            _Value(finding.keys, math.nan if value is None else value, error, theory, counts)
        )
    return list(series.items())


def _places(ax: Axes, series: _Series, key: str, frame: Frame) -> dict[KeyValue, float]:
    """Sets up the horizontal axis, and gives the place of each of the key's values."""
    held = list(dict.fromkeys(value.keys[key] for _, values in series for value in values))
    ax.set_xlabel(style.axis_label(key))
    if any(isinstance(value, str) for value in held):
        names = [style.literal(format_value(value), max(10, 48 // len(held))) for value in held]
        ax.set_xticks(range(len(held)), names)
        ax.set_xlim(-0.5, len(held) - 0.5)
        return {value: place for place, value in enumerate(held)}
    numbers = np.sort(np.array(held, dtype=float))
    if frame.xscale == "log" and numbers[0] <= 0:
        raise InputError(f"{key} = {numbers[0]:g} has no place on a logarithmic axis: use select")
    if frame.xscale == "log" or (
        not frame.xscale and numbers[0] > 0 and (key == "N" or style.is_geometric(numbers))
    ):
        ax.set_xscale("log")
        if key == "N":
            style.log_size_axis(ax, [int(size) for size in numbers])
    return {value: float(value) for value in held}


def _draw(ax: Axes, series: _Series, key: str, frame: Frame, with_theory: bool) -> list[Artist]:
    places = _places(ax, series, key, frame)
    is_choice = any(isinstance(value, str) for value in places)
    every = [value for _, values in series for value in values]
    heights = np.array([value.value for value in every])
    ceiling = style.ceiling(list(heights[:, None]), [value.unstable for value in every])
    shown = np.clip(heights, -ceiling, ceiling)
    if any(value.rounded for value in every):
        shown = np.maximum(shown, style.floor([shown], [True]))
    if frame.yscale != "linear":
        style.choose_y_scale(ax, [shown])
    if ax.get_yscale() == "linear" and (np.abs(heights) > ceiling).any():
        ax.set_ylim(np.nanmin(shown), np.nanmax(shown))
    frame.fit(ax)
    handles: list[Artist] = []
    theories = []
    for index, (name, values) in enumerate(series):
        values = sorted(values, key=lambda value: places[value.keys[key]])
        x = np.array([places[value.keys[key]] for value in values], dtype=float)
        if is_choice:  # side by side
            x += 0.5 * (index - (len(series) - 1) / 2) / len(series)
        handles.append(_draw_series(ax, index, name, x, values))
        y = np.array([value.theory if with_theory else math.nan for value in values])
        joined = _joined(y, values) & (not is_choice)
        theories.append((x, np.where(joined, y, np.nan)))
        if (apart := np.isfinite(y) & ~joined).any():
            look: dict[str, Any] = {"color": style.colour(index), "markersize": 14}
            ax.plot(x[apart], y[apart], "_", gid=style.THEORY, **look)
    if style.theory_lines(ax, theories):
        handles.append(style.line_key("theory"))
    if any(math.isfinite(value.error) for value in every):
        handles.append(style.mark_key(style.ERRORS))
    if any(value.is_bound for value in every):
        handles.append(style.mark_key("at least: runs had\nnot stopped", style.AT_LEAST))
    return handles


def _joined(theory: Floats, values: list[_Value]) -> Array:
    """Which predictions a curve may join. It would make up the place of a blow-up or a minimum."""
    stable: Array = np.isfinite(theory) & np.array([not value.unstable for value in values])
    is_flat = stable.sum() > 1 and np.allclose(theory[stable], theory[stable][0], 1e-6, 0)
    beside = np.pad(stable, 1)
    stable &= (beside[:-2] | beside[2:]) & (is_flat or stable.sum() >= _FEWEST_FOR_CURVE)
    return stable


def _draw_series(ax: Axes, index: int, name: str, x: Floats, values: list[_Value]) -> Artist:
    y, error, kept, runs, bound = np.array(
        [(v.value, v.error, v.kept, v.runs, v.is_bound) for v in values], dtype=float
    ).T
    kept, runs = kept.astype(int), runs.astype(int)
    remarks = [style.remainder(kept, runs)]
    if any(value.unstable and not value.counts.diverged for value in values):
        remarks.append("some ran away")
    label = style.series_label(name, sum((value.counts for value in values), Counts()), *remarks)
    if not ax.get_autoscaley_on():
        style.mark_exit(ax, index, x, y)
    if bound.any():
        look: dict[str, Any] = {"marker": style.AT_LEAST, "markersize": 9, "linestyle": "none"}
        ax.plot(x[bound > 0], y[bound > 0], color=style.colour(index), **look)
    y = np.where(bound > 0, np.nan, y)
    return style.draw_values(
        ax, index, label, x, y, error_range(ax, y, error), style.strengths(kept, runs)
    )
