"""Figures against time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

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


class Curve(NamedTuple):
    label: str
    alpha: Floats
    mean: Floats
    sem: Floats


def learning_curves(source: Source, observable: str = "eg", ax: Axes | None = None) -> Axes:
    """Each point's mean, in a band of two standard errors, over its theory."""
    ax = style.axes_or_new(ax)
    members = points(source)
    curves = _mean_curves(members, observable)
    theories = [
        (
            curve.alpha,
            np.where(np.isfinite(curve.alpha), point.column(f"theory_{observable}"), np.nan),
        )
        for point, curve in zip(members, curves, strict=True)
    ]
    lines: list[Artist] = [style.line_key("theory")] if style.theory_lines(ax, theories) else []
    shown = _below_blow_ups(members, curves)
    if observable == "eg" and any(map(is_bayesian_or_offline, members)):
        shown += _best_curves(ax, members, lines)
    time_axis(ax, members)
    style.choose_y_scale(ax, shown)
    handles = [*draw_means(ax, curves), *lines]
    ax.set_ylabel(style.axis_label(observable))
    style.legend(ax, handles)
    return ax


def efficiency(source: Source, observable: str = "fisher_error", ax: Axes | None = None) -> Axes:
    """The bound over each point's mean error: Cramér and Rao's, or for `eg` the best off-line."""
    ax = style.axes_or_new(ax)
    members = points(source)
    curves = []
    for point, (label, alpha, mean, sem) in zip(
        members, _mean_curves(members, observable), strict=True
    ):
        with np.errstate(all="ignore"):
            ratio = np.where(alpha > 0, point.column(bound_column(observable)) / mean, np.nan)
            curves.append(Curve(label, alpha, ratio, ratio * sem / mean))
    for index, curve in enumerate(curves):
        ax.plot(curve.alpha, curve.mean, color=style.colour(index), linewidth=0.6)
    if observable == "eg":
        bound = "best off-line"
    elif observable in ("error", "fisher_error") and all(map(_is_realizable, members)):
        bound = "Cramér–Rao bound"
    else:
        bound = "asymptote"
    ax.axhline(1, color=style.GREY, linewidth=1.1, linestyle="--")
    time_axis(ax, members)
    style.choose_y_scale(ax, [np.ones(1), *(curve.mean for curve in curves)])
    ax.set_ylabel(f"efficiency: bound / mean {style.symbol(observable)}")
    style.legend(ax, [*draw_means(ax, curves), style.line_key(bound, "--")])
    return ax


def _below_blow_ups(members: Sequence[Point], curves: Sequence[Curve]) -> list[Floats]:
    """The values that set the scale. A blow-up leaves at the top, and does not flatten the rest."""
    tame = [np.zeros(1)]
    for point, curve in zip(members, curves, strict=True):
        positive = curve.mean[curve.mean > 0]
        tame.append(positive[:1] if point.counts.diverged else positive)
    ceiling = 100 * np.concatenate(tame).max()
    return [np.minimum(curve.mean, ceiling) for curve in curves]


def _is_realizable(point: Point) -> bool:
    keys = point.keys
    pairs = (("model_noise", "noise"), ("model_flip", "flip"), ("model", "task"))
    return keys.get("K") == keys.get("M") and all(
        keys[a] == keys.get(b) for a, b in pairs if a in keys
    )


def _mean_curves(members: Sequence[Point], observable: str) -> list[Curve]:
    curves = []
    for point, name in zip(members, labels([point.keys for point in members]), strict=True):
        stats = ensemble(point.ds.isel(point=point.position), observable)
        label = style.series_label(name, point.counts)
        curves.append(Curve(label, true_times(point), stats["mean"].values, stats["sem"].values))
    return curves


def true_times(point: Point) -> Floats:
    """step / N, which differs from alpha at small N. NaN at the times that the axis leaves out."""
    alpha = point.column("step") / point.size
    hidden = alpha <= 0 if style.is_geometric(point.alpha) else alpha < 0
    return np.where(hidden, np.nan, alpha)


def time_axis(ax: Axes, members: Sequence[Point]) -> None:
    ax.set_xlabel(style.ALPHA_LABEL)
    if members and style.is_geometric(members[0].alpha):
        ax.set_xscale("log")


def draw_means(ax: Axes, curves: Sequence[Curve]) -> list[Artist]:
    """Draws measured series on axes whose scales are set, and returns the legend's entries."""
    handles: list[Artist] = []
    for index, (label, alpha, mean, sem) in enumerate(curves):
        mean = np.where(np.isfinite(alpha), mean, np.nan)
        low, high = mean - 2 * sem, mean + 2 * sem
        if ax.get_yscale() == "log":  # as factors: a difference could reach below the axis
            with np.errstate(all="ignore"):
                low, high = mean * np.exp(-2 * sem / mean), mean * np.exp(2 * sem / mean)
        ax.fill_between(alpha, low, high, color=style.colour(index), alpha=0.2, linewidth=0)
        # Thinned markers take turns, so that a series does not hide an equal one.
        every = max(1, math.ceil(np.isfinite(mean).sum() / _MOST_MARKERS))
        turn = (index * max(1, every // len(curves)) % every, every)
        handles += ax.plot(alpha, mean, markevery=turn, label=label, **style.dots(index))
    band = Patch(color=style.GREY, alpha=0.2, linewidth=0, label="± 2 standard errors")
    return [*handles, band]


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
