"""The figure of paired differences between learners."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..comparison import examples_of, paired_samples
from ..keys import labels, swept_keys
from ..point import Source, points, points_with
from ..ranking import rankings
from ..results import InputError
from ..scales import ran_away
from ..statistics import moments
from . import style
from .curves import time_axis, true_times
from .frame import Frame, View

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_TIMES = 24


def differences(
    source: Source,
    observable: str = "eg",
    ax: Axes | None = None,
    *,
    reference: Source | None = None,
    **view: Unpack[View],
) -> Axes:
    """Each learner's error less that of `reference`, replica by replica, against time.

    The points must have seen the same examples. By default the reference is the best at the end.
    """
    frame = Frame(**view)
    members = points_with(source, observable)
    chosen = [] if reference is None else points(reference)
    if reference is None and (ranked := rankings(members, observable)):
        chosen = [point for point in members if point.number == ranked[0].ranks[0].point]
    if len({examples_of(point) for point in (*members, *chosen)}) > 1:
        swept = ", ".join(swept_keys([point.keys for point in (*members, *chosen)]))
        raise InputError(f"the points saw different examples: choose among {swept} with select")
    if len(chosen) != 1:
        raise InputError("this needs two learners with results, and one point as the reference")
    (base,) = chosen
    if base.number not in [point.number for point in members]:
        members.append(base)
    ax = frame.axes(ax)
    time_axis(ax, members, frame)
    alpha = true_times(base, frame)
    times = np.flatnonzero(np.isfinite(alpha) & base.recorded(observable))
    times = times[:: -max(1, -(-times.size // _MOST_TIMES))][::-1]
    own = [base.samples(observable, time) for time in times.tolist()]
    handles: list[Artist] = []
    series, unstable = [], []
    for index, (point, name) in enumerate(
        zip(members, labels([p.keys for p in members]), strict=True)
    ):
        if point.number == base.number:
            ax.axhline(0, color=style.GREY, linewidth=1.1, linestyle="--")
            handles.append(style.line_key(style.series_label(name, base.counts, "reference"), "--"))
            continue
        pairs = [
            paired_samples([point.samples(observable, t), b])
            for t, b in zip(times.tolist(), own, strict=True)
        ]
        stats = [moments(pair[:, 0] - pair[:, 1]) for pair in pairs]
        mean, sem, kept = (np.array([s[column] for s in stats]) for column in ("mean", "sem", "n"))
        runs = min(point.counts.finished, base.counts.finished)
        label = style.series_label(name, point.counts, style.remainder(kept, runs))
        ax.plot(alpha[times], mean, color=style.colour(index), linewidth=0.6)
        bars, strength = (mean - 2 * sem, mean + 2 * sem), style.strengths(kept, runs)
        handles.append(style.draw_values(ax, index, label, alpha[times], mean, bars, strength))
        series.append((index, mean))
        unstable.append(
            point.counts.diverged > 0 or (times.size > 0 and ran_away(point, observable, times[-1]))
        )
    ceiling = style.ceiling([mean for _, mean in series], unstable) / 20
    if any((mean > ceiling).any() for _, mean in series):
        lowest = np.nanmin([0, *(value for _, mean in series for value in mean)])
        ax.set_ylim(lowest - ceiling / 20, ceiling)
        for index, mean in series:
            style.mark_exit(ax, index, alpha[times], mean)
    ax.set_ylabel(f"excess {style.axis_label(observable, members)}")
    return frame.finish(ax, [*handles, style.mark_key(style.ERRORS)])
