"""Figures against time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._types import Floats
from ..comparison import bound_column, is_bayesian_or_offline
from ..keys import labels
from ..point import Point, Source, points
from ..statistics import ensemble
from . import style

_MOST_MARKERS = 24
_BEST_CURVES = {
    "theory_eg_online": ("best on-line", "--"),
    "theory_eg_batch": ("best off-line", ":"),
}


def learning_curves(source: Source, observable: str = "eg", ax: Axes | None = None) -> Axes:
    """Each point's mean, in a band of two standard errors, over its theory."""
    ax = style.axes_or_new(ax)
    members = points(source)
    handles: list[Artist] = []
    shown, theories = [], []
    for index, (point, label) in enumerate(
        zip(members, labels([p.keys for p in members]), strict=True)
    ):
        alpha, mean, sem = _mean_curve(point, observable)
        handles.append(band(ax, index, alpha, mean, sem, style.series_label(label, point.counts)))
        theory = np.where(np.isfinite(alpha), point.column(f"theory_{observable}"), np.nan)
        theories.append((alpha, theory))
        shown.append(mean if point.counts.done else theory)
    handles.append(_band_key())
    if style.theory_lines(ax, theories):
        handles.append(style.line_key("theory"))
    if observable == "eg" and any(map(is_bayesian_or_offline, members)):
        shown += _best_curves(ax, members, handles)
    time_axis(ax, members)
    style.choose_y_scale(ax, shown)
    ax.set_ylabel(style.axis_label(observable))
    style.legend(ax, handles)
    return ax


def efficiency(source: Source, observable: str = "fisher_error", ax: Axes | None = None) -> Axes:
    """The bound over each point's mean error: Cramér and Rao's, or for `eg` the best off-line."""
    ax = style.axes_or_new(ax)
    members = points(source)
    handles: list[Artist] = []
    shown = [np.ones(1)]
    for index, (point, label) in enumerate(
        zip(members, labels([p.keys for p in members]), strict=True)
    ):
        alpha, mean, sem = _mean_curve(point, observable)
        with np.errstate(all="ignore"):
            ratio = np.where(alpha > 0, point.column(bound_column(observable)) / mean, np.nan)
            error = ratio * sem / mean
        handles.append(
            band(ax, index, alpha, ratio, error, style.series_label(label, point.counts))
        )
        ax.plot(alpha, ratio, color=style.colour(index), linewidth=0.6)
        shown.append(ratio)
    if observable == "eg":
        bound = "best off-line"
    elif observable in ("error", "fisher_error") and all(map(_is_realizable, members)):
        bound = "Cramér–Rao bound"
    else:
        bound = "asymptote"
    ax.axhline(1, color=style.GREY, linewidth=1.1, linestyle="--")
    time_axis(ax, members)
    style.choose_y_scale(ax, shown)
    ax.set_ylabel(f"efficiency: bound / mean {style.symbol(observable)}")
    style.legend(ax, [*handles, _band_key(), style.line_key(bound, "--")])
    return ax


def _is_realizable(point: Point) -> bool:
    keys = point.keys
    pairs = (("model_noise", "noise"), ("model_flip", "flip"), ("model", "task"))
    return keys.get("K") == keys.get("M") and all(
        keys[a] == keys.get(b) for a, b in pairs if a in keys
    )


def _mean_curve(point: Point, observable: str) -> tuple[Floats, Floats, Floats]:
    stats = ensemble(point.ds.isel(point=point.position), observable)
    return true_times(point), stats["mean"].values, stats["sem"].values


def true_times(point: Point) -> Floats:
    """step / N, which differs from alpha at small N. NaN at the times that the axis leaves out."""
    alpha = point.column("step") / point.size
    hidden = alpha <= 0 if style.is_geometric(point.alpha) else alpha < 0
    return np.where(hidden, np.nan, alpha)


def time_axis(ax: Axes, members: Sequence[Point]) -> None:
    ax.set_xlabel(style.ALPHA_LABEL)
    if members and style.is_geometric(members[0].alpha):
        ax.set_xscale("log")


def band(ax: Axes, index: int, alpha: Floats, mean: Floats, sem: Floats, label: str) -> Artist:
    """Draws a measured series, and returns its entry for the legend."""
    mean = np.where(np.isfinite(alpha), mean, np.nan)
    colour = style.colour(index)
    ax.fill_between(alpha, mean - 2 * sem, mean + 2 * sem, color=colour, alpha=0.25, linewidth=0)
    every = max(1, -(-int(np.isfinite(mean).sum()) // _MOST_MARKERS))
    return ax.plot(alpha, mean, markevery=every, label=label, **style.dots(index))[0]


def _band_key() -> Patch:
    return Patch(color=style.GREY, alpha=0.25, linewidth=0, label="± 2 standard errors")


def _best_curves(ax: Axes, members: Sequence[Point], handles: list[Artist]) -> list[Floats]:
    """Draws the task's best curves, if all the points have the same task."""
    drawn: list[Floats] = []
    task = {
        tuple(p.keys.get(k) for k in ("task", "noise", "flip", "potential", "signal"))
        for p in members
    }
    if len(task) > 1:
        return drawn
    for name, (label, dashes) in _BEST_CURVES.items():
        longest = max(members, key=lambda p: (np.isfinite(p.column(name)).sum(), p.size))
        alpha = true_times(longest)
        curve = np.where(np.isfinite(alpha), longest.column(name), np.nan)
        if np.isfinite(curve).any():
            ax.plot(alpha, curve, color=style.GREY, linewidth=1.1, linestyle=dashes)
            handles.append(style.line_key(label, dashes))
            drawn.append(curve)
    return drawn
