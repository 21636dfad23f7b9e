"""Figures of how the runs scatter."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .._types import Floats, InputError
from ..point import Source, points_with, shared_time
from ..stopping import censored_times, last_time, stopping_points
from . import style
from .frame import Frame, Unpack, View
from .theory import only_runs

_MOST_STEPS = 500


def histogram(
    source: Source,
    observable: str = "eg",
    alpha: float | None = None,
    ax: Axes | None = None,
    *,
    bins: int | Sequence[float] = 40,
    **view: Unpack[View],
) -> Axes:
    """Each point's distribution over the runs, by default at the last time that all share.

    `bins` is their number, or their edges. They are equally wide on the scale of the axis.
    """
    members, frame = points_with(only_runs(source), observable), Frame(**view)
    time = shared_time(members, observable, alpha) if members else None
    if time is None:
        raise InputError(f"no finished run has {observable}, or runs had stopped: name an alpha")
    values = [point.samples(observable, time) for point in members]
    edges = _edges(np.concatenate(values), bins, frame)
    names = frame.names(style.names_of(members))
    ax = frame.axes(ax)
    handles: list[Artist] = []
    for index, (point, samples, name) in enumerate(zip(members, values, names, strict=True)):
        finite = samples[np.isfinite(samples)]
        counts = np.histogram(finite, edges)[0]
        outside = finite.size - counts.sum()
        notes = point.counts_given(samples), f"{outside} outside the bins" if outside else ""
        shares, label = counts / max(1, finite.size), style.noted(name, *notes)
        ax.stairs(shares, edges, fill=True, color=style.colour(index), alpha=0.15)
        handles.append(ax.stairs(shares, edges, label=label, **style.line(index)))
    at = rf" at $\alpha$ = {members[0].alpha[time]:g}"
    ax.set(xlabel=style.axis_label(observable, members) + at, ylabel="share of the runs")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return frame.finish(ax, handles)


def _edges(samples: Floats, bins: int | Sequence[float], frame: Frame) -> Floats:
    if not isinstance(bins, Integral) or int(bins) < 1:
        edges = np.asarray(bins)
        if (
            edges.dtype.kind not in "iuf"
            or edges.ndim != 1
            or edges.size < 2
            or not (np.diff(edges) > 0).all()
        ):
            raise InputError(f"bins must be a count of at least 1 or rising edges, and is {bins}")
        return edges
    is_log = frame.xscale == "log"
    known = samples[np.isfinite(samples) & ((samples > 0) | (not is_log))]
    if not known.size:
        raise InputError(f"no run has a {'positive' if is_log else 'finite'} value at this time")
    limits = zip(frame.xlim or (None, None), (known.min(), known.max()), strict=True)
    ends = np.sort([own if given is None else given for given, own in limits])
    edges = np.histogram_bin_edges(np.log(ends) if is_log else ends, bins)
    edges = np.exp(edges) if is_log else edges
    # Rounding must not push the extreme runs out.
    return np.concatenate([[min(edges[0], ends[0])], edges[1:-1], [max(edges[-1], ends[1])]])


def stop_times(source: Source, ax: Axes | None = None, **view: Unpack[View]) -> Axes:
    """The share of each point's runs that had stopped by each time.

    A curve that ends below 100% ends with a bar, at the time beyond which nothing is known.
    """
    members, frame = stopping_points(only_runs(source)), Frame(**view)
    if not members:
        raise InputError("no finished run has an until")
    names = frame.names(style.names_of(members))
    ax = frame.axes(ax)
    handles: list[Artist] = []
    for index, (point, name) in enumerate(zip(members, names, strict=True)):
        times, runs = censored_times(point), point.counts.finished
        stops = np.sort(times[np.isfinite(times)])
        x = np.unique(stops[:: -max(1, stops.size // _MOST_STEPS)])
        if stops.size < runs:
            x = np.append(x, last_time(point))
        shares = np.searchsorted(stops, x, side="right") / runs
        censored = point.counts.done - stops.size
        label = style.noted(name, point.counts, f"{censored} never stopped" * (censored > 0))
        look = style.dots(index)
        look.update(linestyle="-", linewidth=1.1, drawstyle="steps-post")
        marked = [1 + int(np.searchsorted(shares, shares[-1] * part)) for part in (0.25, 0.5, 0.75)]
        start = x[0] if frame.xscale == "log" else 0
        handles += ax.plot([start, *x], [0, *shares], label=label, markevery=marked, **look)
        if stops.size < runs:
            ax.plot(x[-1], shares[-1], "|", color=style.colour(index), markersize=9)
    conditions = {point.condition for point in members}
    reached = f" with {style.literal(conditions.pop(), 30)}" if len(conditions) == 1 else " stopped"
    ax.set(xlabel=style.ALPHA_LABEL, ylabel=f"share of the runs{reached}", ylim=(-0.03, 1.03))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return frame.finish(ax, handles)
