"""Figures of the times at which runs stopped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..keys import labels
from ..point import STOP, Counts, Source
from ..results import InputError
from ..stopping import StopScaling, censored_times, last_time, stopping_points
from . import style
from .curves import error_range
from .frame import Frame, View

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_STEPS = 500
_LAWS = {"logarithmic": (r"fit, $a + b\,\ln N$", "--"), "power law": ("fit, $c\\,N^k$", ":")}


def stop_times(source: Source, ax: Axes | None = None, **view: Unpack[View]) -> Axes:
    """The share of each point's runs that had stopped by each time.

    A curve that ends below 100% ends with a bar, at the time beyond which nothing is known.
    """
    frame = Frame(**view)
    members = stopping_points(source)
    if not members:
        raise InputError("no finished run has an until")
    ax = frame.axes(ax)
    handles: list[Artist] = []
    for index, (point, name) in enumerate(
        zip(members, labels([p.keys for p in members]), strict=True)
    ):
        times, runs = censored_times(point), point.counts.finished
        stops = np.sort(times[np.isfinite(times)])
        x = np.unique(stops[:: -max(1, stops.size // _MOST_STEPS)])
        if stops.size < runs:
            x = np.append(x, last_time(point))
        shares = np.searchsorted(stops, x, side="right") / runs
        censored = point.counts.done - stops.size
        label = style.series_label(name, point.counts, f"{censored} never stopped" * (censored > 0))
        look = style.dots(index)
        look.update(linestyle="-", linewidth=1.1, drawstyle="steps-post")
        marked = [1 + int(np.searchsorted(shares, shares[-1] * part)) for part in (0.25, 0.5, 0.75)]
        start = x[0] if frame.xscale == "log" else 0
        handles += ax.plot([start, *x], [0, *shares], label=label, markevery=marked, **look)
        if stops.size < runs:
            ax.plot(x[-1], shares[-1], "|", color=style.colour(index), markersize=9)
    conditions = {point.condition for point in members}
    ax.set_xlabel(style.ALPHA_LABEL)
    reached = f" with {style.literal(conditions.pop(), 30)}" if len(conditions) == 1 else " stopped"
    ax.set_ylabel(f"share of the runs{reached}")
    ax.set_ylim(-0.03, 1.03)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return frame.finish(ax, handles)


def stop_scaling(
    findings: Sequence[StopScaling], ax: Axes | None = None, **view: Unpack[View]
) -> Axes:
    """The median `alpha_stop` against N with its fits, from what `stop_scaling` returns.

    A verdict's own law is drawn, and both laws where there is none.
    """
    style.require_findings(findings, StopScaling, "stop_scaling")
    frame = Frame(**view)
    ax = frame.axes(ax)
    style.log_size_axis(ax, [size.size for finding in findings for size in finding.sizes])
    if any(finding.verdict == "power law" for finding in findings):
        ax.set_yscale("log")
    frame.fit(ax)
    handles: list[Artist] = []
    keys: dict[str, Artist] = {}
    for index, (finding, name) in enumerate(
        zip(findings, labels([f.keys for f in findings]), strict=True)
    ):
        rows = [(s.size, s.median.value, s.median.error) for s in finding.sizes if s.median]
        sizes, median, error = np.array(rows, dtype=float).reshape(-1, 3).T
        counts = sum((size.counts for size in finding.sizes), Counts())
        label = style.series_label(name, counts, finding.verdict)
        handles.append(
            style.draw_values(ax, index, label, sizes, median, error_range(ax, median, error))
        )
        for size in finding.sizes:
            if not size.median and 2 * size.stopped <= size.counts.finished:
                ax.plot(size.size, size.limit, marker=style.AT_LEAST, color=style.colour(index))
                text = "most had not stopped"
                keys[text] = style.mark_key(text, style.AT_LEAST)
        for fit in (finding.logarithmic, finding.power_law):
            if fit and finding.verdict in (fit.law, "neither", "undecided"):
                fine, (text, dashes) = (
                    np.geomspace(finding.fitted[0], finding.fitted[-1]),
                    _LAWS[fit.law],
                )
                ax.plot(fine, fit.at(fine), color=style.colour(index), lw=1.1, linestyle=dashes)
                keys[text] = style.line_key(text, dashes)
    ax.set_ylabel(f"median {style.axis_label(STOP)}")
    return frame.finish(ax, [*handles, *keys.values()])
