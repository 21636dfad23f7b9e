"""The map of the error over noise and learning rate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import LogFormatter

from ..curves import best_rates
from ..keys import swept_keys
from ..point import Source, points_with, shared_time
from ..results import InputError
from ..roles import Roles, roles_of, used_with
from ..scales import ran_away, rounding_floor
from ..statistics import moments
from . import style
from .frame import Frame, View

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_TICKS = 9
#: The colours reach this factor to either side of the median cell. An error that falls to
#: rounding, or one near instability, would otherwise leave one colour for all the rest.
_COLOUR_REACH = 1e3
_MARKS: dict[str, dict[str, Any]] = {
    "best rate": {"marker": "*", "markersize": 9, "markerfacecolor": "white"},
    "runs diverged": {"marker": "X", "markersize": 6, "markerfacecolor": style.COLOURS[1]},
    "ran away": {"marker": "^", "markersize": 6, "markerfacecolor": style.COLOURS[4]},
    "runs failed or pending": {"marker": "o", "markersize": 3.5, "markerfacecolor": "white"},
    "runs without a value": {"marker": "s", "markersize": 3.5, "markerfacecolor": "white"},
}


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
    """The mean over the keys `rate` and `against`, with the best rate of each row marked.

    For the standard models these are `eta` and `noise` by default. Its axes count cells, so of
    the view only `size` and `legend` apply.
    """
    frame = Frame(**view)
    members = points_with(source, observable)
    table = [point.keys for point in members]
    roles = roles_of(*table)
    rate = rate or [*used_with(table, "rate"), *roles.keys_with("rate"), "a learning rate"][0]
    against = against or [*noise_keys(roles), "a key for the noise"][0]
    members = [point for point in members if rate in point.keys and against in point.keys]
    if any(isinstance(point.keys[against], str) for point in members):
        raise InputError(f"{against} is not a number: name a key such as noise")
    if others := [k for k in swept_keys([p.keys for p in members]) if k not in (rate, against)]:
        raise InputError(f"the points also differ in {', '.join(others)}: choose one with select")
    time = shared_time(members, observable, alpha) if members else None
    if time is None:
        raise InputError(f"no finished point has {observable}, {rate} and {against}")
    ax = frame.axes(ax)
    alpha = float(members[0].alpha[time])
    rates, levels = (sorted({float(p.keys[key]) for p in members}) for key in (rate, against))
    means = np.full((len(levels), len(rates)), np.nan)
    marked: dict[str, list[tuple[int, int]]] = {name: [] for name in _MARKS}
    for point in members:
        column, row = (
            rates.index(float(point.keys[rate])),
            levels.index(float(point.keys[against])),
        )
        if point.counts.diverged:
            marked["runs diverged"].append((column, row))
            continue
        if ran_away(point, observable, time):
            marked["ran away"].append((column, row))
            continue
        samples = point.samples(observable, time)
        means[row, column] = moments(samples)["mean"]
        if point.counts.done > np.isfinite(samples).sum():
            marked["runs without a value"].append((column, row))
        if point.counts.failed or point.counts.pending:
            marked["runs failed or pending"].append((column, row))
    for best in best_rates(members, observable, alpha):
        row = levels.index(float(best.keys[against]))
        marked["best rate"] += [(rates.index(eta), row) for eta in best.tied_rates or [best.eta]]

    floor = rounding_floor(members[0], observable, time)
    _draw_cells(ax, means, floor, rf"mean {style.symbol(observable)} at $\alpha$ = {alpha:g}")
    outline: dict[str, Any] = {
        "linestyle": "none",
        "markeredgecolor": "black",
        "markeredgewidth": 0.6,
    }
    for name, cells in marked.items():
        if cells:
            ax.plot(*zip(*cells, strict=True), label=name, **outline, **_MARKS[name])
    ax.set_xticks(*_ticks(rates))
    ax.set_yticks(*_ticks(levels))
    ax.set_xlabel(f"learning rate {style.symbol(rate)}")
    ax.set_ylabel(style.axis_label(against))
    if frame.legend != "none" and any(marked.values()):
        ax.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=3, frameon=False, handletextpad=0
        )
    return ax


def _draw_cells(ax: Axes, means: Any, rounding: float, label: str) -> None:
    known = means[np.isfinite(means)]
    resolved = known[known > rounding]
    wide = bool(resolved.size and known.min() >= 0 and known.max() > 10 * known.min())
    low, high = -np.inf, np.inf
    if wide:
        middle = np.quantile(resolved, 0.5, method="lower")
        low, high = middle / _COLOUR_REACH, middle * _COLOUR_REACH
    beyond = ("neither", "min", "max", "both")[(known < low).any() + 2 * (known > high).any()]
    rows, columns = means.shape
    mesh = ax.pcolormesh(
        np.arange(columns + 1) - 0.5,
        np.arange(rows + 1) - 0.5,
        np.clip(means, low, high),
        cmap="viridis",
        norm=LogNorm() if wide else Normalize(),
    )
    ax.set_facecolor("#dddddd")
    bar = ax.figure.colorbar(mesh, ax=ax, label=label, extend=beyond)
    if wide:
        bar.minorformatter = LogFormatter(minor_thresholds=(0, 0))


def _ticks(values: Sequence[float]) -> tuple[range, list[str]]:
    places = range(0, len(values), math.ceil(len(values) / _MOST_TICKS))
    return places, [f"{values[place]:.3g}" for place in places]
