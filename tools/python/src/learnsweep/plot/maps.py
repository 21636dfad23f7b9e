"""Any result over two keys, as a phase diagram."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap, LogNorm, Normalize, TwoSlopeNorm
from matplotlib.patches import Patch
from matplotlib.ticker import LogFormatter

from .._types import Floats, InputError
from ..keys import distinct, swept_keys
from ..point import Source
from ..roles import Roles, roles_of, used_with
from . import style
from .frame import Frame, Unpack, View
from .theory import drawable
from .ticks import key_axis
from .values import Results, Statistic, Value, results_over

#: The colours reach this factor to either side of the median cell. An error that falls to
#: rounding, or one near instability, would otherwise leave one colour for all the rest.
_COLOUR_REACH = 1e3
#: The marker, its colour, and the cells that get it.
_MARKS: dict[str, tuple[str, str, Callable[[Value], object]]] = {
    "runs diverged": ("X", style.COLOURS[1], lambda v: v.counts.diverged),
    "ran away": ("^", style.COLOURS[4], lambda v: v.unstable and not v.counts.diverged),
    "runs failed or pending": ("o", "white", lambda v: v.counts.failed or v.counts.pending),
    "runs without a value": ("s", "white", lambda v: v.counts.undefined and not v.unstable),
    "runs had stopped": ("D", "white", lambda v: v.counts.stopped),
    "no value": (".", "white", lambda v: np.isnan(v.value) and not (v.word or str(v.counts))),
    "at least": ("P", "white", lambda v: v.is_bound),
}


def map(
    source: Source | Sequence[Any] | pd.DataFrame,
    x: str,
    y: str,
    result: str = "eg",
    alpha: float | None = None,
    ax: Axes | None = None,
    *,
    statistic: Statistic | None = None,
    **view: Unpack[View],
) -> Axes:
    """A result in colours, with a cell for each pair of values of the keys `x` and `y`.

    The arguments are those of `against`, but `result` may also be the `verdict` of findings.
    `labels` names the colour bar, or each verdict. Of a table from `stability`, it shows each
    point's first row. Select one value of every other key first.

    A cell without a stable value is grey, and a mark says why. The cells lie at the true values of
    a key if those are evenly spaced on a linear or logarithmic axis, and are otherwise equally
    wide. To draw a curve of your own over the map, give `xscale` and `yscale`, which keeps the
    true values.
    """
    return _draw(ax, Frame(**view), results_over(source, [x, y], result, alpha, statistic))


def noise_keys(roles: Roles) -> list[str]:
    """The numbers that make a task harder, the most telling first."""
    return [name for name in roles.keys_with("difficulty") if "choice" not in roles.of_key(name)]


def rate_map(
    source: Source,
    observable: str = "eg",
    alpha: float | None = None,
    ax: Axes | None = None,
    against: str | None = None,
    rate: str | None = None,
    **view: Unpack[View],
) -> Axes:
    """The `map` over the keys `rate` and `against`, with the best rate of each row marked.

    By default these are `eta` and the other key that was swept.
    """
    frame = Frame(**view)
    table = [point.keys for point in drawable(source, observable)[0]]
    rate = rate or [*used_with(table, "rate"), "eta"][0]
    table = [keys for keys in table if rate in keys] or table
    if against and any(isinstance(keys.get(against), str) for keys in table):
        raise InputError(f"{against} is not a number: name a key such as noise, or use plot.map")
    noises = noise_keys(roles_of(*table))
    swept = sorted(set(swept_keys(table)) - {rate}, key=lambda name: (name not in noises, name))
    # A key from which the rate is derived is swept too, but leaves several maps.
    options = [
        results_over(source, [rate, name], observable, alpha, None)
        for name in ([against] if against else swept or ["N"])
    ]
    return _draw(ax, frame, min(options, key=lambda results: len(results.groups)), with_best=True)


def _draw(ax: Axes | None, frame: Frame, results: Results, with_best: bool = False) -> Axes:
    (x, y), values = results.axes, [value for group in results.groups for value in group.values]
    table = [value.keys for value in values]
    if len(results.groups) > 1 or distinct(table, (x, y)) < len(values):
        if others := [name for name in swept_keys(table) if name not in (x, y)]:
            raise InputError(
                f"the points also differ in {', '.join(others)}: choose one with select"
            )
        raise InputError("several findings fall into one cell: pass only one for each point")
    ax = frame.axes(ax)
    # Limits are values of the key, so with them the cells must keep their true places.
    columns = key_axis(ax, "x", x, (keys[x] for keys in table), frame.xscale, not frame.xlim)
    rows = key_axis(ax, "y", y, (keys[y] for keys in table), frame.yscale, not frame.ylim)
    words = sorted({value.word for value in values if value.word})
    cells = np.full((len(rows), len(columns)), np.nan)
    for value in (value for value in values if not value.unstable):
        cell = list(rows).index(value.keys[y]), list(columns).index(value.keys[x])
        cells[cell] = words.index(value.word) if value.word else value.value
    edges = _edges(ax.xaxis, list(columns.values())), _edges(ax.yaxis, list(rows.values()))
    ax.set_facecolor("#dddddd")
    handles: list[Artist] = []
    if words:
        colours = [style.VERDICT_COLOURS.get(w, style.colour(i + 1)) for i, w in enumerate(words)]
        ax.pcolormesh(*edges, cells, cmap=ListedColormap(colours), vmin=-0.5, vmax=len(words) - 0.5)
        names = frame.names([style.literal(word) for word in words])
        handles += [Patch(color=c, label=name) for c, name in zip(colours, names, strict=True)]
    elif results.is_signed:
        _shade_by_sign(ax, edges, cells, *frame.names([results.label]))
    else:
        _shade(ax, edges, cells, values, *frame.names([results.label]))
    best = _best(values, y) if with_best else []
    marks = {"best rate": ("*", "white", best.__contains__), **_MARKS}
    for name, (marker, colour, applies) in marks.items():
        if places := [(columns[v.keys[x]], rows[v.keys[y]]) for v in values if applies(v)]:
            look: dict[str, Any] = {"ms": 9 if marker == "*" else 5, "mec": "k", "mew": 0.6}
            handles += ax.plot(*np.transpose(places), marker, mfc=colour, label=name, **look)
    return frame.finish(ax, handles, below=not words)


def _best(values: Sequence[Value], row: str) -> list[Value]:
    """The lowest stable value of each row, or all those that are zero but for rounding."""
    rivals = [v for v in values if np.isfinite(v.value) and not (v.unstable or v.counts.stopped)]
    lowest = {v.keys[row]: v for v in sorted(rivals, key=lambda v: -v.value)}
    return [v for v in rivals if v.rounded or v is lowest[v.keys[row]]]


def _edges(axis: Axis, places: Sequence[float]) -> Floats:
    """Halfway between the places, on the scale of the axis."""
    scale = axis.get_transform()
    at = scale.transform(np.array(places, float))
    padded = np.pad(at, 1, "reflect", reflect_type="odd") if at.size > 1 else at + np.arange(-1, 2)
    return np.asarray(scale.inverted().transform((padded[1:] + padded[:-1]) / 2))


def _shade_by_sign(ax: Axes, edges: tuple[Floats, Floats], cells: Floats, label: str) -> None:
    """Red above zero and blue below, each with its whole range of colours."""
    known = cells[np.isfinite(cells)]
    low, high = known.min(initial=0), known.max(initial=0)
    reach = max(-low, high) or 1
    norm = TwoSlopeNorm(0, low or -reach, high or reach)
    mesh = ax.pcolormesh(*edges, cells, cmap="RdBu_r", norm=norm)
    ticks = np.unique([low, low / 2, 0, high / 2, high])
    ax.figure.colorbar(mesh, ax=ax, label=label, ticks=ticks, format="%.2g")


def _shade(
    ax: Axes, edges: tuple[Floats, Floats], cells: Floats, values: Sequence[Value], label: str
) -> None:
    known = cells[np.isfinite(cells)]
    resolved = [v.value for v in values if v.value > 0 and not (v.rounded or v.unstable)]
    wide = bool(resolved and known.min() >= 0 and known.max() > 10 * known.min())
    low, high = -np.inf, np.inf
    if wide:
        middle = np.quantile(resolved, 0.5, method="lower")
        low, high = middle / _COLOUR_REACH, middle * _COLOUR_REACH
    beyond = ("neither", "min", "max", "both")[(known < low).any() + 2 * (known > high).any()]
    norm = LogNorm() if wide else Normalize()
    mesh = ax.pcolormesh(*edges, np.clip(cells, low, high), cmap="viridis", norm=norm)
    bar = ax.figure.colorbar(mesh, ax=ax, label=label, extend=beyond)
    if wide:
        bar.minorformatter = LogFormatter(minor_thresholds=(0, 0))
