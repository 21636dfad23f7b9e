"""Figures of networks."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from .._types import Array, InputError, Status
from ..committee import has_output_weights, one_committee, sorted_overlaps, unit_counts
from ..point import BLOCK_VALUES, Point, Source, require_history
from ..statistics import moments
from ..symmetry import symmetry_of
from . import style
from .curves import counts_of, time_axis, times_of
from .frame import Frame, Unpack, View
from .series import Series, draw
from .theory import as_runs, is_theory

_MOST_ELEMENTS = 6
_WORDS = {"R": "student–teacher overlaps", "Q": "student overlaps", "v": "output weights"}


def overlaps(
    source: Source, matrix: Literal["R", "Q"] = "R", ax: Axes | None = None, **view: Unpack[View]
) -> Axes:
    """One point's mean overlaps, with the units sorted, over the theory.

    Large matrices are shown as their diagonal and the mean of the rest. Of a very large ensemble,
    the first replicas are used.
    """
    point = one_committee(as_runs(source))
    if matrix not in ("R", "Q"):
        raise InputError(f"matrix must be R or Q, and is {matrix}")
    return _sorted_means(point, matrix, ax, Frame(**view))


def output_weights(source: Source, ax: Axes | None = None, **view: Unpack[View]) -> Axes:
    """One point's mean output weights, with the units sorted as in `overlaps`, over the theory."""
    point = one_committee(as_runs(source))
    if point.counts.finished and not has_output_weights(point):
        raise InputError("this point did not record v: its output weights are all 1")
    require_history(point.ds, "v")
    return _sorted_means(point, "v", ax, Frame(**view))


def _sorted_means(point: Point, name: str, ax: Axes | None, frame: Frame) -> Axes:
    k, m = unit_counts(point)
    ds = sorted_overlaps(point, max(16, BLOCK_VALUES // (point.alpha.size * k * (k + m))))
    ax = time_axis(ax, [point], frame)
    ax.set_ylabel(f"{_WORDS[name]} ${name}$")
    alpha, theory = times_of(point, ax), ds.get(f"theory_{name}", np.nan * ds[name][0]).values
    runs = int(ds["status"].isin([Status.DONE, Status.DIVERGED, Status.FAILED]).sum())
    curves = []
    for label, chosen in _elements(name, point).items():
        stats = moments(ds[name].values[..., chosen].mean(axis=-1).T)
        flow, strength = theory[..., chosen].mean(axis=-1), style.strengths(stats["n"], runs)
        curves.append(Series(label, alpha, stats["mean"], stats["sem"], (alpha, flow), strength))
    aligned = "signs aligned" * ds.attrs["signs_aligned"]
    notes = [style.noted("", counts_of(point), style.remainder(stats["n"], runs))]
    keys = [style.mark_key(note, "") for note in (*notes, style.noted("", aligned)) if note]
    return draw(ax, frame, curves, keys, scale="linear", only_theory=is_theory([point]))


def _elements(name: str, point: Point) -> dict[str, Array]:
    """For each series, which of the elements it averages."""
    k, m = unit_counts(point)
    indices = np.indices({"R": (k, m), "Q": (k, k), "v": (k,)}[name])
    rows, columns = indices[0], indices[-1]
    apart, groups = (columns >= rows) | (name == "R"), {}
    if apart.sum() > _MOST_ELEMENTS:
        spare = np.maximum(rows, columns) >= m
        matched = (rows == columns) & ~spare
        # Units whose teachers are alike share one mean.
        count = 0 if symmetry_of(point).alike else _MOST_ELEMENTS - 2
        apart = matched & np.isin(rows, np.linspace(0, min(k, m) - 1, count).round())
        groups = {
            "matched units" if name == "v" else "diagonal": matched & (not count),
            "off the diagonal": ~matched & ~spare,
            "spare units": spare,
        }
    singles = {}
    for place in np.argwhere(apart):
        subscript = ("," if place.max() > 8 else "").join(map(str, place + 1))
        singles[f"${name}_{{{subscript}}}$"] = (rows == place[0]) & (columns == place[-1])
    return singles | {label: chosen for label, chosen in groups.items() if chosen.any()}
