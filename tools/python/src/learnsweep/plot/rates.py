"""The map of the error over noise and learning rate."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import LogFormatter

from ..curves import best_rates
from ..keys import swept_keys
from ..point import Source, points, shared_time
from ..results import InputError
from ..statistics import moments
from . import style

_MOST_TICKS = 9
_MARKS: dict[str, dict[str, Any]] = {
    "best rate": {"marker": "*", "markersize": 9, "markerfacecolor": "white"},
    "runs diverged": {"marker": "X", "markersize": 6, "markerfacecolor": style.COLOURS[1]},
    "runs failed or pending": {"marker": "o", "markersize": 3.5, "markerfacecolor": "white"},
}


def rate_map(
    source: Source,
    observable: str = "eg",
    alpha: float | None = None,
    ax: Axes | None = None,
    against: str = "noise",
) -> Axes:
    """The mean over `eta` and the key `against`, with the best rate of each row marked."""
    members = [point for point in points(source) if "eta" in point.keys and against in point.keys]
    if others := [k for k in swept_keys([p.keys for p in members]) if k not in ("eta", against)]:
        raise InputError(f"the points also differ in {', '.join(others)}: choose one with select")
    time = shared_time(members, observable, alpha) if members else None
    if time is None:
        raise InputError(f"no finished point has {observable}, eta and {against}")
    ax = style.axes_or_new(ax)
    alpha = float(members[0].alpha[time])
    rates, levels = (sorted({float(p.keys[key]) for p in members}) for key in ("eta", against))
    means = np.full((len(levels), len(rates)), np.nan)
    marked: dict[str, list[tuple[int, int]]] = {name: [] for name in _MARKS}
    for point in members:
        column, row = (
            rates.index(float(point.keys["eta"])),
            levels.index(float(point.keys[against])),
        )
        if point.counts.diverged:
            marked["runs diverged"].append((column, row))
            continue
        means[row, column] = moments(point.samples(observable, time))["mean"]
        if point.counts.failed or point.counts.pending:
            marked["runs failed or pending"].append((column, row))
    for best in best_rates(members, observable, alpha):
        marked["best rate"].append((rates.index(best.eta), levels.index(float(best.keys[against]))))

    _draw_cells(ax, means, rf"mean {style.symbol(observable)} at $\alpha$ = {alpha:g}")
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
    ax.set_xlabel(r"learning rate $\eta$")
    ax.set_ylabel(style.literal(against))
    ax.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=3, frameon=False, handletextpad=0
    )
    return ax


def _draw_cells(ax: Axes, means: Any, label: str) -> None:
    known = means[np.isfinite(means)]
    wide = bool(known.size and known.min() > 0 and known.max() > 10 * known.min())
    rows, columns = means.shape
    mesh = ax.pcolormesh(
        np.arange(columns + 1) - 0.5,
        np.arange(rows + 1) - 0.5,
        means,
        cmap="viridis",
        norm=LogNorm() if wide else Normalize(),
    )
    ax.set_facecolor("#dddddd")
    bar = ax.figure.colorbar(mesh, ax=ax, label=label)
    if wide:
        bar.minorformatter = LogFormatter(minor_thresholds=(0, 0))


def _ticks(values: Sequence[float]) -> tuple[range, list[str]]:
    places = range(0, len(values), math.ceil(len(values) / _MOST_TICKS))
    return places, [f"{values[place]:.3g}" for place in places]
