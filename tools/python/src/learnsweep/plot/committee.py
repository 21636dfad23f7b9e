"""Figures of networks."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from .._facts import omitted
from .._types import Array, Floats, InputError, Status
from ..committee import BY_UNIT, NO_Q, in_teachers_order, one_committee
from ..point import BLOCK_VALUES, Point, Source, require_history
from ..statistics import moments
from ..symmetry import symmetry_of
from ..units import has_hidden_units, holds, unit_counts
from . import style
from .curves import counts_of, time_axis, times_of
from .frame import Frame, Unpack, View
from .series import Series, draw
from .theory import as_runs, is_theory

_MOST_ELEMENTS = 6
_FEWEST_RUNS = 16
#: Fewer runs are used, if those would have more values than this.
_MOST_VALUES = 2**25
_WORDS = {
    "R": "student–teacher overlaps $R$",
    "Q": "student overlaps $Q$",
    "v": "output weights $v$",
    "v_class": "output weights $v$",
    "biases": "biases $θ$",
}
_NEAREST, _OTHERS = "spare units,\nnearest teacher", "spare units,\nother teachers"
_LETTERS = {"v_class": "v", "biases": "θ"}


def overlaps(
    source: Source, matrix: Literal["R", "Q"] = "R", ax: Axes | None = None, **view: Unpack[View]
) -> Axes:
    """One point's mean overlaps, with the units sorted, over the theory.

    Large matrices are shown as their diagonal and the mean of the rest. Of a very large ensemble,
    the first replicas are used.

    If the teachers differ from each other, up to four matched units are shown separately. Spare
    units get two means of `R`: with the teacher to which each is nearest at the end, and with the
    others. That choice raises the first mean, even where nothing has been learnt.
    """
    point = one_committee(as_runs(source))
    if matrix not in ("R", "Q"):
        raise InputError(f"matrix must be R or Q, and is {matrix}")
    if matrix == "Q" and ("Q" not in point.ds or (point.counts.finished and not holds(point, "Q"))):
        raise InputError(f"this point cannot be drawn: {NO_Q}")
    return _sorted_means(point, matrix, ax, Frame(**view))


def output_weights(source: Source, ax: Axes | None = None, **view: Unpack[View]) -> Axes:
    """One point's mean output weights, with the units sorted as in `overlaps`, over the theory."""
    point = one_committee(as_runs(source))
    name = "v_class" if holds(point, "v_class") else "v"
    return _unit_means(point, name, "its output weights are all 1", ax, Frame(**view))


def biases(source: Source, ax: Axes | None = None, **view: Unpack[View]) -> Axes:
    """One point's mean biases, with the units sorted as in `overlaps`, over the theory."""
    point = one_committee(as_runs(source))
    return _unit_means(point, "biases", "they are all 0", ax, Frame(**view))


def _unit_means(point: Point, name: str, default: str, ax: Axes | None, frame: Frame) -> Axes:
    if name in omitted(point.ds):
        require_history(point.ds, name)
    if not point.counts.finished:
        raise InputError("this point has no finished run")
    if not holds(point, name):
        reason = default if has_hidden_units(point.keys) else "it has no hidden units"
        raise InputError(f"this point did not record {name}: {reason}")
    return _sorted_means(point, name, ax, frame)


def _sorted_means(point: Point, name: str, ax: Axes | None, frame: Frame) -> Axes:
    k, m = unit_counts(point)
    # Q only orders the spare units, and where those are many they share one mean.
    wanted = [n for n in BY_UNIT if n != "Q" or name == "Q" or k <= _MOST_ELEMENTS]
    size = point.alpha.size * k * (k * ("Q" in wanted) + m)
    fewest = min(_FEWEST_RUNS, max(2, _MOST_VALUES // size))
    ds = in_teachers_order(point, wanted, max(fewest, BLOCK_VALUES // size))
    ax = time_axis(ax, [point], frame)
    ax.set_ylabel(_WORDS[name])
    alpha, theory = times_of(point, ax), ds.get(f"theory_{name}", np.nan * ds[name][0]).values
    runs = int(ds["status"].isin([Status.DONE, Status.DIVERGED, Status.FAILED]).sum())
    values, elements, curves = ds[name].values, _elements(name, point), []
    if _NEAREST in elements:
        for history in (*values, theory):
            _put_nearest_first(history[:, m:])
    for label, chosen in elements.items():
        stats = moments(_mean(values[..., chosen]).T)
        flow, strength = _mean(theory[..., chosen]), style.strengths(stats["n"], runs)
        curves.append(Series(label, alpha, stats["mean"], stats["sem"], (alpha, flow), strength))
    aligned = "signs aligned" * ds.attrs["signs_aligned"]
    notes = [style.noted("", counts_of(point), style.remainder(stats["n"], runs))]
    keys = [style.mark_key(note, "") for note in (*notes, style.noted("", aligned)) if note]
    return draw(ax, frame, curves, keys, scale="linear", only_theory=is_theory([point]))


def _mean(values: Floats) -> Floats:
    """Over the last axis. It is exact for equal values, or the axes would magnify its rounding."""
    found: Floats = values[..., 0] + (values - values[..., :1]).mean(axis=-1)
    return found


def _put_nearest_first(r: Floats) -> None:
    """Orders each unit's overlaps by their size at the last time, in place."""
    if (known := np.flatnonzero(np.isfinite(r).all(axis=(1, 2)))).size:
        r[:] = np.take_along_axis(r, np.argsort(-np.abs(r[known[-1:]]), axis=-1), axis=-1)


def _elements(name: str, point: Point) -> dict[str, Array]:
    """For each series, which of the elements it averages."""
    k, m = unit_counts(point)
    indices = np.indices({"R": (k, m), "Q": (k, k), "v_class": (k, m)}.get(name, (k,)))
    rows, columns = indices[0], indices[-1]
    apart, groups = (columns >= rows) | (name != "Q"), {}
    if apart.sum() > _MOST_ELEMENTS:
        spare = np.maximum(rows, columns) >= m
        matched = (rows == columns) & ~spare
        # Units whose teachers are alike share one mean.
        count = 0 if symmetry_of(point).alike else _MOST_ELEMENTS - 2
        apart = matched & np.isin(rows, np.linspace(0, min(k, m) - 1, count).round())
        groups = {
            "matched units" if len(indices) == 1 else "diagonal": matched & (not count),
            "off the diagonal": ~matched & ~spare,
            "spare units": spare,
        }
        # One mean would hide whether the spare units follow a teacher each.
        if name == "R" and k > m > 1:
            del groups["spare units"]
            groups |= {_NEAREST: spare & (columns == 0), _OTHERS: spare & (columns > 0)}
    singles = {}
    for place in np.argwhere(apart):
        subscript = ("," if place.max() > 8 else "").join(map(str, place + 1))
        letter = _LETTERS.get(name, name)
        singles[f"${letter}_{{{subscript}}}$"] = (rows == place[0]) & (columns == place[-1])
    return singles | {label: chosen for label, chosen in groups.items() if chosen.any()}
