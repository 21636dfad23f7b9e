"""Figures of how the runs scatter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..keys import labels
from ..point import Source, points_with, shared_time
from ..results import InputError
from ..scaling import SelfAveraging
from . import style
from .frame import Frame, View

if TYPE_CHECKING:
    from typing_extensions import Unpack

_BINS = 40


def variance_scaling(
    findings: Sequence[SelfAveraging],
    ax: Axes | None = None,
    names: Sequence[str] | None = None,
    **view: Unpack[View],
) -> Axes:
    """The variance against N, with the predicted line, from what `self_averaging` returns.

    `names` replaces the labels that are made from the keys.
    """
    style.require_findings(findings, SelfAveraging, "self_averaging")
    if names and len(names) != len(findings):
        raise InputError(f"there are {len(names)} names for {len(findings)} findings")
    frame = Frame(**view)
    ax = frame.axes(ax)
    handles: list[Artist] = []
    times = {finding.alpha for finding in findings if finding.alpha is not None}
    theories, series = [], []
    names = names or labels([finding.keys for finding in findings])
    for index, (finding, label) in enumerate(zip(findings, names, strict=True)):
        rows = [(s.N, s.var, s.var_sem, s.theory_var) for s in finding.sizes if s.fluctuates]
        sizes, var, error, theory = np.array(rows, dtype=float).reshape(-1, 4).T
        if len(times) > 1 and finding.alpha is not None:
            label += f", α = {finding.alpha:g}"
        remarks = []
        if unstable := [str(s.N) for s in finding.sizes if s.ran_away]:
            remarks.append(f"ran away at N = {', '.join(unstable)}")
        if rounded := [str(s.N) for s in finding.sizes if s.n > 1 and not s.fluctuates]:
            remarks.append(f"only rounding at N = {', '.join(rounded)}")
        drawn = [s for s in finding.sizes if s.fluctuates]
        kept, runs = np.array([(s.n, s.n + s.diverged + s.stopped) for s in drawn]).reshape(-1, 2).T
        label = style.series_label(label, finding.counts, style.remainder(kept, runs), *remarks)
        series.append((sizes, var))
        # Errors are drawn as factors: a difference could reach below a logarithmic axis.
        factor = np.exp(error / var)
        bars = (var / factor, var * factor)
        handles.append(
            style.draw_values(ax, index, label, sizes, var, bars, style.strengths(kept, runs))
        )
        theories.append((sizes, np.where(theory > 0, theory, np.nan)))
    ax.set_xscale("log")
    if style.theory_lines(ax, theories):
        handles.append(style.line_key("theory, $\\propto 1/N$"))
    if drawn := [size for finding in findings for size in finding.sizes if size.fluctuates]:
        ax.set_yscale("log")
        variances = np.array([size.var for size in drawn])
        ceiling = style.ceiling(list(variances[:, None]), [size.ran_away for size in drawn])
        if variances.max() > ceiling:
            style.choose_y_scale(ax, [np.minimum(variances, ceiling)])
            for index, (sizes, var) in enumerate(series):
                style.mark_exit(ax, index, sizes, var)
        low, high = ax.get_ylim()
        if high < 10 * low:  # or a flat variance would look as if it varied
            ax.set_ylim(np.sqrt(low * high / 10), np.sqrt(low * high * 10))
        style.log_size_axis(ax, [size.N for size in drawn])
    at = rf" at $\alpha$ = {times.pop():g}" if len(times) == 1 else ""
    ax.set_ylabel(f"variance of {style.symbol(findings[0].observable)}{at}" if findings else "")
    return frame.finish(ax, handles)


def histogram(
    source: Source,
    observable: str = "eg",
    alpha: float | None = None,
    ax: Axes | None = None,
    **view: Unpack[View],
) -> Axes:
    """Each point's distribution over the runs, by default at the last time that all share."""
    members = points_with(source, observable)
    time = shared_time(members, observable, alpha) if members else None
    if time is None:
        raise InputError(f"no finished run has {observable}, or runs had stopped: name an alpha")
    frame = Frame(**view)
    ax = frame.axes(ax)
    values = [point.samples(observable, time) for point in members]
    finite = [samples[np.isfinite(samples)] for samples in values]
    edges = np.histogram_bin_edges(np.concatenate(finite), _BINS)
    handles: list[Artist] = []
    names = labels([point.keys for point in members])
    for index, (point, samples, name) in enumerate(zip(members, finite, names, strict=True)):
        shares = np.histogram(samples, edges)[0] / max(1, samples.size)
        label = style.series_label(name, point.counts_given(values[index]))
        ax.stairs(shares, edges, fill=True, color=style.colour(index), alpha=0.15)
        dashes = ("-", "--", ":", "-.")[index % 4]
        handles.append(
            ax.stairs(
                shares,
                edges,
                label=label,
                color=style.colour(index),
                linewidth=1.2,
                linestyle=dashes,
            )
        )
    ax.set_xlabel(
        rf"{style.axis_label(observable, members)} at $\alpha$ = {members[0].alpha[time]:g}"
    )
    ax.set_ylabel("share of the runs")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return frame.finish(ax, handles)
