"""Draws series of values with their errors and their theory, on axes that suit them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.interpolate import PchipInterpolator

from .._types import Array, Floats
from . import style
from .frame import Frame, Scale

ERRORS = "± 2 standard errors"
_MOST_MARKERS = 24
#: Between fewer times, the straight edges of a band would cut across the curve.
_FEWEST_FOR_BAND = 9
_SMOOTH_POINTS = 400
#: A blow-up is followed to this factor beyond the stable values.
_HEADROOM = {"log": 100, "linear": 5}
#: Of a series that plunges or reaches rounding, so many decades are shown.
_MOST_DECADES = 6


class Series(NamedTuple):
    """`strength` is each value's opacity. Unstable and plunging values may leave the axes."""

    name: str
    x: Floats
    y: Floats
    error: Floats
    #: Where there can be none, as for a ratio, a thin line joins the values.
    theory: tuple[Floats, Floats] | None = None
    strength: Floats | float = 1
    notes: Sequence[object] = ()
    unstable: Array | bool = False
    plunging: bool = False


def draw(
    ax: Axes,
    frame: Frame,
    series: Sequence[Series],
    keys: style.Handles = (),
    *,
    scale: Scale | None = None,
    showing: Sequence[Floats] = (),
    in_time: bool = True,
    only_theory: bool = False,
) -> Axes:
    """Finishes a figure whose x axis is set up. `keys` are further entries for the legend.

    The y axis has the `scale` unless the user chose one, and reaches the values in `showing`.
    """
    names = frame.names([s.name for s in series], "theory" if only_theory else "simulation")
    series = [s._replace(y=np.where(np.isfinite(s.x), s.y, np.nan)) for s in series]
    _choose_y_axis(ax, series, showing, frame.yscale or scale)
    if in_time and not (frame.xlim or frame.ylim or ax.get_xscale() == "log"):
        _end_with_the_curves(ax, series)
    frame.fit(ax)
    as_band = in_time and any(np.isfinite(s.y).sum() >= _FEWEST_FOR_BAND for s in series)
    handles: list[Artist] = []
    for index, (name, s) in enumerate(zip(names, series, strict=True)):
        label, look, flow = style.noted(name, *s.notes), style.line(index), s.theory or (s.x, s.y)
        if only_theory:
            handles.append(Line2D([], [], label=label, **look))
        else:
            _draw_errors(ax, index, s, as_band)
            handles.append(_draw_markers(ax, index, s, label, len(series) if in_time else 0))
            twins = sum(_is_same(other.theory or (), flow) for other in series)
            look = {"color": style.GREY if twins > 1 else style.colour(index), "linewidth": 1.1}
        if not (s.theory or only_theory):
            ax.plot(s.x, s.y, color=style.colour(index), linewidth=0.6)
        elif np.isfinite(flow[1]).sum() > (s.x.size > 1 and in_time):  # more than its start
            guide(ax, *flow, gid=style.THEORY, **look)
        if not ax.get_autoscaley_on():
            _mark_exits(ax, index, s, 1 if in_time else None)
    if style.has_theory(ax) and not only_theory:
        handles.append(style.line_key("theory"))
    handles += {key.get_label(): key for key in keys}.values()
    if any(np.isfinite(s.y + s.error).any() for s in series):
        shaded = Patch(color=style.GREY, alpha=0.2, linewidth=0, label=ERRORS)
        handles.append(shaded if as_band else style.mark_key(ERRORS))
    return frame.finish(ax, handles)


def _is_same(a: Sequence[Floats], b: Sequence[Floats]) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-6, 0, equal_nan=True)


def _choose_y_axis(
    ax: Axes, series: Sequence[Series], showing: Sequence[Floats], scale: Scale | None
) -> None:
    """Logarithmic for positive values that span over a factor 10, and scaled to the stable ones."""
    parts = [np.broadcast_arrays(s.y, s.unstable, s.plunging) for s in series]
    parts += [np.broadcast_arrays(values, False, False) for values in showing]
    table = np.concatenate([np.empty((3, 0)), *parts], axis=1)
    y, unstable, plunging = table[:, np.isfinite(table[0])]
    stable = y[unstable == 0] if y[unstable == 0].any() else y
    top, bottom = np.abs(stable).max(initial=0), stable[stable > 0].min(initial=np.inf)
    floors = np.maximum(
        plunging * top / 10**_MOST_DECADES, unstable * min(bottom, top) / _HEADROOM["log"]
    )
    shown = np.clip(y, floors, _HEADROOM["log"] * top)[y >= 0]
    shown = shown[shown > 0]
    is_wide = shown.size and shown.max() > 10 * shown.min()
    if scale == "log" or (not scale and is_wide and y.min() >= 0):
        ax.set_yscale("log", nonpositive="clip")
        if is_wide:
            margin = 1.25 * (shown.max() / shown.min()) ** 0.04
            ax.set_ylim(shown.min() / margin, shown.max() * margin)
    elif (np.abs(y) > (reach := _HEADROOM["linear"] * top)).any():
        ax.set_ylim(max(y.min(), -reach) - reach / 20, min(y.max(), reach) + reach / 20)


def _end_with_the_curves(ax: Axes, series: Sequence[Series]) -> None:
    """Leaves out the times at which all the curves lie below the axes, or have ended."""
    low = ax.get_ylim()[0] if ax.get_yscale() == "log" else -np.inf
    last = max((s.x[s.y >= low].max(initial=0) for s in series), default=0)
    later = np.concatenate([np.empty(0), *(s.x[s.x > last] for s in series)])
    if later.size and 1.1 * later.min() < later.max():
        ax.set_xlim(-0.03 * later.min(), 1.1 * later.min())


def _draw_errors(ax: Axes, index: int, s: Series, as_band: bool) -> None:
    low, high = s.y - 2 * s.error, s.y + 2 * s.error
    if ax.get_yscale() == "log":  # where a difference could reach below zero
        with np.errstate(all="ignore"):
            low, high = s.y * np.exp(-2 * s.error / s.y), s.y * np.exp(2 * s.error / s.y)
    known, colour = np.isfinite(low) & np.isfinite(high), style.colour(index)
    for level, tint in ((1, 0.14), (style.FAINT, 0.07), (style.FAINTEST, 0)):  # bands overlap
        chosen = known & (s.strength >= level if as_band else s.strength == level)
        if chosen.any() and as_band:
            ax.fill_between(s.x, low, high, chosen.tolist(), color=colour, alpha=tint, linewidth=0)
        elif chosen.any():
            ax.vlines(s.x[chosen], low[chosen], high[chosen], color=colour, lw=1, alpha=level)


def _draw_markers(ax: Axes, index: int, s: Series, label: str, turns: int) -> Artist:
    """Markers are thinned if there are `turns`, so that a series does not hide an equal one."""
    visible = np.isfinite(s.y)
    if not ax.get_autoscaley_on():
        visible &= s.y >= min(ax.get_ylim())
    if not ax.get_autoscalex_on():
        visible &= (s.x >= min(ax.get_xlim())) & (s.x <= max(ax.get_xlim()))
    every = max(1, math.ceil(visible.sum() / _MOST_MARKERS)) if turns else 1
    turn = (index * max(1, every // max(1, turns)) % every, every)
    for level in (style.FAINT, style.FAINTEST):
        if (faint := visible & (s.strength == level)).any():
            ax.plot(s.x[faint][::every], s.y[faint][::every], alpha=level, **style.dots(index))
    whole = np.where(s.strength == 1, s.y, np.nan)
    return ax.plot(s.x, whole, markevery=turn, label=label, **style.dots(index))[0]


def _mark_exits(ax: Axes, index: int, s: Series, most: int | None) -> None:
    """Arrowheads on the edge, where unstable or plunging values lie outside the axes."""
    low, high = sorted(ax.get_ylim())
    for outside, edge, marker in ((s.y > high, 1, "^"), (s.y < low, 0, "v")):
        for place in s.x[outside & (s.unstable | s.plunging)][:most]:
            look: dict[str, Any] = {"color": style.colour(index), "marker": marker, "ms": 6}
            ax.plot(place, edge, transform=ax.get_xaxis_transform(), clip_on=False, **look)


def guide(ax: Axes, x: Floats, y: Floats, **look: Any) -> None:
    """A smooth line through the values, which never overshoots them. A lone value is a dash."""
    known = np.flatnonzero(np.isfinite(x + y))
    for part in filter(len, np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)):
        places, first = np.unique(x[part], return_index=True)
        values = y[part][first]
        if 3 <= places.size < _SMOOTH_POINTS:
            places, values = _smooth(places, values, ax.get_xscale() == "log")
        ax.plot(places, values, marker="_" if places.size == 1 else "", markersize=14, **look)


def _smooth(x: Floats, y: Floats, log_x: bool) -> tuple[Floats, Floats]:
    knots, log_y = np.log(x) if log_x else x, bool((y > 0).all())
    parts = -(-_SMOOTH_POINTS // x.size)
    fine = np.interp(np.arange((x.size - 1) * parts + 1) / parts, np.arange(x.size), knots)
    curve = PchipInterpolator(knots, np.log(y) if log_y else y)(fine)
    return np.exp(fine) if log_x else fine, np.exp(curve) if log_y else curve
