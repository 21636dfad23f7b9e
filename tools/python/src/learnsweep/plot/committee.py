"""Figures of networks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._types import Array
from ..committee import (
    EscapeScaling,
    has_output_weights,
    one_committee,
    sorted_overlaps,
    unit_counts,
)
from ..keys import labels
from ..point import BLOCK_VALUES, Counts, Point, Source, require_history
from ..results import InputError, Status
from ..statistics import moments
from ..symmetry import symmetry_of
from . import style
from .curves import Curve, draw_means, time_axis, true_times
from .frame import Frame, View

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_ELEMENTS = 6


def overlaps(
    source: Source, matrix: Literal["R", "Q"] = "R", ax: Axes | None = None, **view: Unpack[View]
) -> Axes:
    """One point's mean overlaps, with the units sorted, over the theory.

    Large matrices are shown as their diagonal and the mean of the rest. Of a very large ensemble,
    the first replicas are used.
    """
    point = one_committee(source)
    if matrix not in ("R", "Q"):
        raise InputError(f"matrix must be R or Q, and is {matrix}")
    label = "student–teacher overlaps $R$" if matrix == "R" else "student overlaps $Q$"
    return _sorted_means(point, matrix, _elements(matrix, point), label, ax, Frame(**view))


def output_weights(source: Source, ax: Axes | None = None, **view: Unpack[View]) -> Axes:
    """One point's mean output weights, with the units sorted as in `overlaps`, over the theory."""
    point = one_committee(source)
    if point.counts.finished and not has_output_weights(point):
        raise InputError("this point did not record v: its output weights are all 1")
    require_history(point.ds, "v")
    students, teachers = unit_counts(point)
    units = np.arange(students)
    series = {_element("v", unit): units == unit for unit in range(students)}
    if students > _MOST_ELEMENTS:
        matched = {_element("v", unit): units == unit for unit in _shown_units(point)}
        groups = {
            **(matched or {"matched units": units < teachers}),
            "spare units": units >= teachers,
        }
        series = {label: chosen for label, chosen in groups.items() if chosen.any()}
    return _sorted_means(point, "v", series, "output weights $v$", ax, Frame(**view))


def _sorted_means(
    point: Point,
    name: str,
    series: dict[str, Array],
    axis_label: str,
    ax: Axes | None,
    frame: Frame,
) -> Axes:
    k, m = unit_counts(point)
    ds = sorted_overlaps(point, max(16, BLOCK_VALUES // (point.alpha.size * k * (k + m))))
    ax = frame.axes(ax)
    time_axis(ax, [point], frame)
    frame.fit(ax)
    alpha = true_times(point, frame)
    runs = int(ds["status"].isin([Status.DONE, Status.DIVERGED, Status.FAILED]).sum())
    curves, theories, kept = [], [], np.zeros(alpha.size, int)
    for label, chosen in series.items():
        stats = moments(ds[name].values[..., chosen].mean(axis=-1).T)
        kept = stats["n"]
        curves.append(Curve(label, alpha, stats["mean"], stats["sem"], style.strengths(kept, runs)))
        if f"theory_{name}" in ds:
            theories.append((alpha, ds[f"theory_{name}"].values[..., chosen].mean(axis=-1)))
    handles = draw_means(ax, curves)
    if style.theory_lines(ax, theories):
        handles.append(style.line_key("theory"))
    counts = replace(point.counts, stopped=int(np.isfinite(point.stops).sum()))
    remarks = [
        str(counts),
        style.remainder(kept, runs),
        "signs aligned" * ds.attrs["signs_aligned"],
    ]
    for remark in filter(None, remarks):
        handles.append(Line2D([], [], linestyle="none", label=style.literal(f"({remark})")))
    ax.set_ylabel(axis_label)
    return frame.finish(ax, handles)


def _shown_units(point: Point) -> list[int]:
    """The matched units that get a series each. None if their teachers are alike, for a mean."""
    if symmetry_of(point).alike:
        return []
    matched = min(unit_counts(point))
    return sorted({round(unit) for unit in np.linspace(0, matched - 1, _MOST_ELEMENTS - 2)})


def _element(name: str, *indices: int) -> str:
    return f"${name}_{{{(',' if max(indices) > 8 else '').join(str(i + 1) for i in indices)}}}$"


def _elements(matrix: str, point: Point) -> dict[str, Array]:
    """For each series, which of the matrix's elements it averages."""
    students, teachers = unit_counts(point)
    rows, columns = np.indices((students, teachers if matrix == "R" else students))
    distinct = (columns >= rows) | (matrix == "R")
    if distinct.sum() <= _MOST_ELEMENTS:
        return {
            _element(matrix, i, j): (rows == i) & (columns == j)
            for i, j in np.argwhere(distinct).tolist()
        }
    spare = np.maximum(rows, columns) >= teachers if matrix == "Q" else rows >= teachers
    diagonal = {_element(matrix, i, i): (rows == i) & (columns == i) for i in _shown_units(point)}
    groups = {
        **(diagonal or {"diagonal": (rows == columns) & ~spare}),
        "off the diagonal": (rows != columns) & ~spare,
        "spare units": spare,
    }
    return {label: chosen for label, chosen in groups.items() if chosen.any()}


def escape_times(
    findings: Sequence[EscapeScaling], ax: Axes | None = None, **view: Unpack[View]
) -> Axes:
    """The median time of escape from the plateau against N, from what `escape_scaling` returns."""
    style.require_findings(findings, EscapeScaling, "escape_scaling")
    frame = Frame(**view)
    ax = frame.axes(ax)
    handles: list[Artist] = []
    for index, (finding, label) in enumerate(
        zip(findings, labels([f.keys for f in findings]), strict=True)
    ):
        rows = [(s.N, s.median.value, s.median.error) for s in finding.sizes if s.median]
        sizes, median, error = np.array(rows, dtype=float).reshape(-1, 3).T
        label = style.series_label(label, sum((s.counts for s in finding.sizes), Counts()))
        if stuck := [str(s.N) for s in finding.sizes if not s.median]:
            label += "\n" + style.literal(f"(too few escapes at N = {', '.join(stuck)})")
        ax.vlines(sizes, median - error, median + error, color=style.colour(index), linewidth=1)
        handles += ax.plot(sizes, median, label=label, **style.dots(index))
        if finding.slope and finding.intercept:
            fit = finding.intercept.value + finding.slope.value * np.log(sizes)
            ax.plot(sizes, fit, color=style.colour(index), linewidth=1.1, linestyle="--")
    if any(finding.slope for finding in findings):
        handles.append(style.line_key(r"fit, $a + b\,\ln N$", "--"))
    style.log_size_axis(ax, [s.N for finding in findings for s in finding.sizes if s.median])
    ax.set_ylabel(r"median $\alpha$ of escape")
    return frame.finish(ax, handles)
