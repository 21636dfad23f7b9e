"""Figures against time."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._types import Floats
from ..comparison import bound_column, is_bayesian_or_offline
from ..keys import key_table, labels
from ..point import Point, Source, points_with
from ..results import InputError
from ..roles import having
from ..rounding import same_value
from ..scales import ran_away, rounding_floor, rounding_floors
from ..statistics import ensemble
from . import style
from .frame import Frame, View

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_MARKERS = 24
#: Between fewer times, the straight edges of a band would cut across the curve.
_FEWEST_FOR_BAND = 9
#: A curve that falls faster than this power of alpha is on its way to rounding.
_STEEPEST_POWER = 5
_BEST_CURVES = {
    "theory_eg_online": ("best on-line", "--"),
    "theory_eg_batch": ("best off-line", ":"),
}


class Curve(NamedTuple):
    """`strength` is each mean's opacity. Unstable and plunging curves may leave the axes."""

    label: str
    alpha: Floats
    mean: Floats
    sem: Floats
    strength: Floats | None = None
    unstable: bool = False
    plunging: bool = False


def learning_curves(
    source: Source,
    observable: str = "eg",
    ax: Axes | None = None,
    *,
    theory: xr.Dataset | bool = True,
    best: Collection[int] = (),
    **view: Unpack[View],
) -> Axes:
    """Each point's mean, with two standard errors, over its theory.

    The theory is interpolated between the recording times. `theory` may be a Dataset of the same
    points at more times, or False. The legend marks the points whose numbers are in `best`.
    """
    frame = Frame(**view)
    members = points_with(source, observable)
    curves = _mean_curves(members, observable, frame, best)
    theories = [_theory(point, observable, theory, frame) for point in members]
    ax = frame.axes(ax)
    time_axis(ax, members, frame)
    lines: list[Artist] = [style.line_key("theory")] if style.theory_lines(ax, theories) else []
    ceiling = _ceiling(members, curves)
    shown = [np.clip(curve.mean, -ceiling, ceiling) for curve in curves]
    plunging = [curve.plunging for curve in curves]
    if (floor := style.floor(shown, plunging)) and any(plunging) and not frame.ylim:
        shown = [np.where(values >= 0, np.maximum(values, floor), values) for values in shown]
    if observable == "eg" and theory is not False and any(map(is_bayesian_or_offline, members)):
        shown += _best_curves(ax, members, lines, frame)
    if frame.yscale != "linear":
        style.choose_y_scale(ax, shown)
    if ax.get_yscale() == "linear" and any((np.abs(c.mean) > ceiling).any() for c in curves):
        ax.set_ylim(np.nanmin(np.concatenate(shown)), np.nanmax(np.concatenate(shown)))
    _end_with_the_curves(ax, curves, frame)
    frame.fit(ax)
    ax.set_ylabel(style.axis_label(observable, members))
    return frame.finish(ax, [*draw_means(ax, curves), *lines])


def _theory(
    point: Point, observable: str, given: xr.Dataset | bool, frame: Frame
) -> tuple[Floats, Floats]:
    name = f"theory_{observable}"
    if not isinstance(given, xr.Dataset):
        alpha = true_times(point, frame)
        return alpha, np.where(np.isfinite(alpha) & given, point.column(name), np.nan)
    own = {key: value for key, value in point.keys.items() if key != "engine"}
    for position, keys in enumerate(key_table(given)):
        if name in given and all(same_value(keys.get(key), own[key]) for key in own):
            alpha = (
                given["step"].values[position] / point.size
                if "step" in given
                else given["alpha"].values
            )
            alpha = np.where(alpha > 0 if _is_log(point, frame) else alpha >= 0, alpha, np.nan)
            return alpha, np.asarray(given[name].values[position], float)
    raise InputError(f"the theory has no {name} for point {point.number}: use the same keys")


def _end_with_the_curves(ax: Axes, curves: Sequence[Curve], frame: Frame) -> None:
    """Leaves out the times at which all the curves lie below the axes, or have ended."""
    if frame.xlim or frame.ylim or ax.get_xscale() == "log" or not curves:
        return
    low = ax.get_ylim()[0] if ax.get_yscale() == "log" else -np.inf
    inside = np.concatenate([curve.alpha[curve.mean >= low] for curve in curves])
    times = np.concatenate([curve.alpha for curve in curves])
    later = times[times > np.nanmax(inside, initial=0)]
    if later.size and 1.1 * later.min() < later.max():
        ax.set_xlim(-0.03 * later.min(), 1.1 * later.min())


def efficiency(
    source: Source, observable: str = "fisher_error", ax: Axes | None = None, **view: Unpack[View]
) -> Axes:
    """The bound over each point's mean error: Cramér and Rao's, or for `eg` the best off-line."""
    members = points_with(source, observable)
    frame = Frame(**view)
    ax = frame.axes(ax)
    curves = []
    for point, curve in zip(members, _mean_curves(members, observable, frame), strict=True):
        floors = rounding_floors(point, observable, range(point.alpha.size))
        known = (curve.alpha > 0) & (np.abs(curve.mean) > floors)
        with np.errstate(all="ignore"):
            ratio = np.where(
                known, point.column(bound_column(observable, point.roles)) / curve.mean, np.nan
            )
            curves.append(curve._replace(mean=ratio, sem=ratio * curve.sem / curve.mean))
    for index, curve in enumerate(curves):
        ax.plot(curve.alpha, curve.mean, color=style.colour(index), linewidth=0.6)
    if observable == "eg":
        bound = "best off-line"
    elif observable in ("error", "fisher_error") and all(map(_is_realizable, members)):
        bound = "Cramér–Rao bound"
    else:
        bound = "asymptote"
    ax.axhline(1, color=style.GREY, linewidth=1.1, linestyle="--")
    time_axis(ax, members, frame)
    # The efficiency of a blow-up falls without end.
    with np.errstate(all="ignore"):
        floor = 1 / style.ceiling([1 / c.mean for c in curves], [c.unstable for c in curves])
    style.choose_y_scale(ax, [np.ones(1), *(np.maximum(curve.mean, floor) for curve in curves)])
    ax.set_ylabel(f"efficiency: bound / mean {style.symbol(observable)}")
    frame.fit(ax)
    return frame.finish(ax, [*draw_means(ax, curves), style.line_key(bound, "--")])


def _ceiling(members: Sequence[Point], curves: Sequence[Curve]) -> float:
    if not all(curve.unstable for curve in curves):
        return style.ceiling([c.mean for c in curves], [c.unstable for c in curves])
    # One run that is about to diverge must not flatten the mean of the survivors.
    starts = [curve.mean[curve.mean > 0][:1] for curve in curves]
    return style.ceiling(starts, [not point.counts.diverged for point in members])


def _is_realizable(point: Point) -> bool:
    keys = point.keys
    return all(
        keys[name] == keys.get(point.roles.of_key(name)["assumes"])
        for name in having(keys, "assumes")
    )


def _mean_curves(
    members: Sequence[Point], observable: str, frame: Frame, best: Collection[int] = ()
) -> list[Curve]:
    names = labels([point.keys for point in members])
    return [
        _mean_curve(point, name, observable, frame, point.number in best)
        for point, name in zip(members, names, strict=True)
    ]


def _mean_curve(point: Point, name: str, observable: str, frame: Frame, is_best: bool) -> Curve:
    stats = ensemble(point.ds.isel(point=point.position), observable, remaining=True)
    alpha, mean = true_times(point, frame), stats["mean"].values
    kept = np.where(np.isfinite(alpha), stats["n"].values, 0)
    counts = replace(point.counts, stopped=int(np.isfinite(point.stops).sum()))
    runs = counts.finished + counts.failed
    remarks = ["best rate" * is_best, style.remainder(kept, runs)]
    runaway = plunging = False
    if kept.any():
        last = int(np.flatnonzero(kept)[-1])
        if runaway := not counts.diverged and ran_away(point, observable, last):
            remarks.append(f"ran away to {mean[last]:.0e}")
        plunging = _plunges(
            alpha[kept > 0], mean[kept > 0], rounding_floor(point, observable, last)
        )
    elif not counts.stopped:
        counts = replace(counts, undefined=counts.done)
    label = style.series_label(name, counts, *remarks)
    strength, unstable = style.strengths(kept, runs), runaway or counts.diverged > 0
    return Curve(label, alpha, mean, stats["sem"].values, strength, unstable, plunging)


def _plunges(alpha: Floats, mean: Floats, rounding: float) -> bool:
    """Whether it ends in rounding or in a steep fall, and so at no level that is worth showing."""
    earlier = max(0, min(int(np.searchsorted(alpha, 0.7 * alpha[-1])), alpha.size - 2))
    steep = mean[earlier] * (alpha[earlier] / (alpha[-1] or 1)) ** _STEEPEST_POWER
    return bool(0 <= mean[-1] < max(rounding, steep))


def _is_log(point: Point, frame: Frame) -> bool:
    return frame.xscale == "log" if frame.xscale else style.is_geometric(point.alpha)


def true_times(point: Point, frame: Frame) -> Floats:
    """step / N, which differs from alpha at small N. NaN at the times that the axis leaves out."""
    alpha = point.column("step") / point.size
    return np.where(alpha <= 0 if _is_log(point, frame) else alpha < 0, np.nan, alpha)


def time_axis(ax: Axes, members: Sequence[Point], frame: Frame) -> None:
    ax.set_xlabel(style.ALPHA_LABEL)
    if members and _is_log(members[0], frame):
        ax.set_xscale("log")


def error_range(ax: Axes, mean: Floats, sem: Floats) -> tuple[Floats, Floats]:
    """Two standard errors. On a logarithmic axis a difference could reach below zero."""
    if ax.get_yscale() != "log":
        return mean - 2 * sem, mean + 2 * sem
    with np.errstate(all="ignore"):
        return mean * np.exp(-2 * sem / mean), mean * np.exp(2 * sem / mean)


def draw_means(ax: Axes, curves: Sequence[Curve]) -> list[Artist]:
    """Draws measured series on axes whose scales are set, and returns the legend's entries."""
    handles: list[Artist] = []
    with_bars = all(
        np.isfinite(curve.alpha + curve.mean).sum() < _FEWEST_FOR_BAND for curve in curves
    )
    for index, curve in enumerate(curves):
        alpha, mean = curve.alpha, np.where(np.isfinite(curve.alpha), curve.mean, np.nan)
        strength = np.ones(mean.size) if curve.strength is None else curve.strength
        band = error_range(ax, mean, curve.sem)
        if with_bars:
            style.draw_bars(ax, index, alpha, band, strength)
        else:
            for level, tint in ((1, 0.14), (style.FAINT, 0.07)):  # the two overlap
                where = (strength >= level).tolist()
                look = {"color": style.colour(index), "alpha": tint, "linewidth": 0}
                ax.fill_between(alpha, *band, where=where, **look)  # type: ignore[arg-type]
        visible = np.isfinite(mean)
        if not ax.get_autoscaley_on():
            if curve.unstable or curve.plunging:
                style.mark_exit(ax, index, alpha, mean)
            visible &= mean >= min(ax.get_ylim())
        if not ax.get_autoscalex_on():
            visible &= (alpha >= min(ax.get_xlim())) & (alpha <= max(ax.get_xlim()))
        # Thinned markers take turns, so that a series does not hide an equal one.
        every = max(1, math.ceil(visible.sum() / _MOST_MARKERS))
        turn = (index * max(1, every // len(curves)) % every, every)
        for level in (style.FAINT, style.FAINTEST):
            if (faint := visible & (strength == level)).any():
                ax.plot(
                    alpha[faint][::every], mean[faint][::every], alpha=level, **style.dots(index)
                )
        whole = np.where(strength == 1, mean, np.nan)
        handles += ax.plot(alpha, whole, markevery=turn, label=curve.label, **style.dots(index))
    if any(np.isfinite(curve.sem).any() for curve in curves):
        shaded = Patch(color=style.GREY, alpha=0.2, linewidth=0, label=style.ERRORS)
        handles.append(style.mark_key(style.ERRORS) if with_bars else shaded)
    return handles


def _best_curves(
    ax: Axes, members: Sequence[Point], handles: list[Artist], frame: Frame
) -> list[Floats]:
    """Draws the task's best curves, if all the points have the same task."""
    drawn: list[Floats] = []
    if len({frozenset(having(point.keys, "difficulty").items()) for point in members}) > 1:
        return drawn
    for name, (label, dashes) in _BEST_CURVES.items():
        longest = max(members, key=lambda p: (np.isfinite(p.column(name)).sum(), p.size))
        alpha = true_times(longest, frame)
        curve = np.where(np.isfinite(alpha), longest.column(name), np.nan)
        if np.isfinite(curve).any():
            ax.plot(
                *style.smooth(ax, alpha, curve), color=style.GREY, linewidth=1.1, linestyle=dashes
            )
            handles.append(style.line_key(label, dashes))
            drawn.append(curve)
    return drawn
