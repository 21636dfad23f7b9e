"""Figures against time."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from .._types import Floats, InputError
from ..comparison import (
    bound_column,
    examples_of,
    is_bayesian_or_offline,
    is_realizable,
    paired_samples,
)
from ..keys import swept_keys
from ..observables import TRAINING_ERROR
from ..point import Counts, Point, Source, shared_time
from ..roles import having
from ..rounding import same_value
from ..scales import rounding_floor
from ..statistics import ensemble, moments
from ..units import class_count, weight_count
from . import style
from .frame import Frame, Unpack, View
from .series import Series, draw, guide
from .theory import drawable, is_theory
from .ticks import is_geometric
from .values import is_unstable

Clock = Literal["alpha", "step", "compute"]

_CLOCKS = {"alpha": style.ALPHA_LABEL, "step": "examples $t$", "compute": "compute: $t$ × weights"}
#: Paired differences are read from the file one time after another.
_MOST_PAIRED_TIMES = 24
#: A curve that falls faster than this power of alpha is on its way to rounding.
_STEEPEST_POWER = 5
_BEST_CURVES = {
    "theory_eg_online": ("best on-line", "--"),
    "theory_eg_batch": ("best off-line", ":"),
}


def learning_curves(
    source: Source,
    observable: str = "eg",
    ax: Axes | None = None,
    *,
    x: Clock = "alpha",
    theory: xr.Dataset | bool = True,
    best: Collection[int] = (),
    **view: Unpack[View],
) -> Axes:
    """Each point's mean against time, with two standard errors, over its theory.

    `x` may also be "step", the number of examples, or "compute", that times the number of weights.
    The theory is interpolated between the recording times. `theory` may be a Dataset of the same
    points at more times, or False. The legend marks the points whose numbers are in `best`.

    A curve that falls towards zero is followed for six decades, so that it does not hide an earlier
    plateau. Set `ylim` to see more. With C classes, a line marks the error of guessing, 1 − 1/C.
    """
    frame = Frame(**view)
    members, observable = drawable(source, observable)
    flows = members
    if isinstance(theory, xr.Dataset):
        offered, _ = drawable(theory, f"theory_{observable}")
        flows = [_twin(point, offered) for point in members]
    ax = time_axis(ax, members, frame, x)
    ax.set_ylabel(style.axis_label(observable, members))
    curves = []
    for point, name, flow in zip(members, style.names_of(members), flows, strict=True):
        curve = _mean_curve(point, name, observable, times_of(point, ax, x))
        line = times_of(flow, ax, x), flow.column("" if theory is False else f"theory_{observable}")
        notes = [*curve.notes, "best rate" * (point.number in best)]
        curves.append(curve._replace(theory=line, notes=notes))
    keys, bounds = [], []
    tasks = {frozenset(having(point.keys, "difficulty").items()) for point in members}
    # Against steps, each size would have its own best curves.
    is_shared = len(tasks) == 1 and (x == "alpha" or len({point.size for point in members}) == 1)
    if (
        observable == "eg"
        and theory is not False
        and is_shared
        and any(map(is_bayesian_or_offline, members))
    ):
        for name, (label, dashes) in _BEST_CURVES.items():
            longest = max(members, key=lambda p: (np.isfinite(p.column(name)).sum(), p.size))
            times, values = times_of(longest, ax, x), longest.column(name)
            if np.isfinite(times + values).any():
                guide(ax, times, values, color=style.GREY, linewidth=1.1, linestyle=dashes)
                keys.append(style.line_key(label, dashes))
                bounds.append(values[np.isfinite(times)])
    classes = {class_count(point.keys) for point in members}
    if observable in ("eg", TRAINING_ERROR) and len(classes) == 1 and (count := classes.pop()):
        chance = 1 - 1 / count
        # Far above the curves, the line would only squeeze them.
        if any((curve.y > chance / 2).any() for curve in curves):
            look: dict[str, Any] = {"color": style.GREY, "linewidth": 0.8, "linestyle": "-."}
            keys.append(ax.axhline(chance, label="guessing", **look))
            bounds.append(np.array([chance]))
    if all(curve.unstable for curve in curves):
        # One run that is about to diverge must not flatten the mean of the survivors.
        diverged = (c for c, point in zip(curves, members, strict=True) if point.counts.diverged)
        bounds += [curve.y[curve.y > 0][:1] for curve in diverged]
    return draw(ax, frame, curves, keys, showing=bounds, only_theory=is_theory(members))


def _twin(point: Point, offered: Sequence[Point]) -> Point:
    own = {key: value for key, value in point.keys.items() if key != "engine"}
    for other in offered:
        if all(same_value(other.keys.get(key), own[key]) for key in own):
            return other
    raise InputError(f"the theory lacks point {point.number}: use the same keys")


def efficiency(
    source: Source, observable: str = "fisher_error", ax: Axes | None = None, **view: Unpack[View]
) -> Axes:
    """The ratio of a bound to each point's mean error, against time.

    The bound is that of Cramér and Rao, or for `eg` the best off-line learning curve.
    """
    members, observable = drawable(source, observable)
    frame = Frame(**view)
    ax = time_axis(ax, members, frame)
    ax.set_ylabel(f"efficiency: bound / mean {style.symbol(observable)}")
    curves = []
    for point, name in zip(members, style.names_of(members), strict=True):
        curve = _mean_curve(point, name, observable, times_of(point, ax))
        floors = [rounding_floor(point, observable, t) for t in range(point.alpha.size)]
        mean = np.where((curve.x > 0) & (np.abs(curve.y) > floors), curve.y, np.nan)
        ratio = point.column(bound_column(observable, point.roles)) / mean
        curves.append(curve._replace(y=ratio, error=ratio * curve.error / mean, plunging=False))
    bound = "best off-line" if observable == "eg" else "asymptote"
    if observable in ("error", "fisher_error") and all(is_realizable(p.keys) for p in members):
        bound = "Cramér–Rao bound"
    keys = [ax.axhline(1, color=style.GREY, linewidth=1.1, linestyle="--", label=bound)]
    return draw(ax, frame, curves, keys, showing=[np.ones(1)], only_theory=is_theory(members))


def differences(
    source: Source,
    observable: str = "eg",
    ax: Axes | None = None,
    *,
    reference: Source | None = None,
    **view: Unpack[View],
) -> Axes:
    """Each learner's error less that of `reference`, replica by replica, against time.

    The points must have seen the same examples. By default the reference is the best at the end.
    """
    frame = Frame(**view)
    members, name = drawable(source, observable)
    chosen = _best(members, name) if reference is None else drawable(reference, observable)[0]
    if len({examples_of(point) for point in (*members, *chosen)}) > 1:
        swept = ", ".join(swept_keys([point.keys for point in (*members, *chosen)]))
        raise InputError(f"the points saw different examples: choose among {swept} with select")
    if len(chosen) != 1 or not (others := [p for p in members if p.number != chosen[0].number]):
        raise InputError("this needs two learners with results, and one point as the reference")
    (base,) = chosen
    members += [base] * (len(others) == len(members))
    ax = time_axis(ax, members, frame)
    ax.set_ylabel(f"excess {style.axis_label(name, members)}")
    times = np.flatnonzero(np.isfinite(times_of(base, ax)) & base.recorded(name))
    times = times[:: -max(1, -(-times.size // _MOST_PAIRED_TIMES))][::-1]
    alpha, own = times_of(base, ax)[times], {t: base.samples(name, t) for t in times.tolist()}
    curves = []
    for point, label in zip(members, style.names_of(members), strict=True):
        pairs = (paired_samples([point.samples(name, time), own[time]]) for time in own)
        stats = [moments(pair[:, 0] - pair[:, 1]) for pair in pairs]
        mean, sem, kept = (np.array([s[column] for s in stats]) for column in ("mean", "sem", "n"))
        runs = min(point.counts.finished, base.counts.finished)
        notes = [point.counts, style.remainder(kept, runs), "reference" * (point not in others)]
        sem = sem if point in others else np.nan * sem
        curve = Series(label, alpha, mean, sem, strength=style.strengths(kept, runs), notes=notes)
        curves.append(curve._replace(unstable=bool(own) and is_unstable(point, name, max(own))))
    return draw(ax, frame, curves, scale="linear", only_theory=is_theory(members))


def _best(members: Sequence[Point], observable: str) -> list[Point]:
    whole = [point for point in members if point.counts.done and not point.counts.diverged]
    if not whole or (time := shared_time(whole, observable, None)) is None:
        return []
    means = np.array([point.samples(observable, time).mean() for point in whole])
    return [whole[np.nan_to_num(means, nan=np.inf).argmin()]]


def counts_of(point: Point) -> Counts:
    return replace(point.counts, stopped=int(np.isfinite(point.stops).sum()))


def _mean_curve(point: Point, name: str, observable: str, times: Floats) -> Series:
    stats = ensemble(point.ds.isel(point=point.position), observable, remaining=True)
    kept, counts = np.where(np.isfinite(times), stats["n"].values, 0), counts_of(point)
    mean, runs = stats["mean"].values, counts.finished + counts.failed
    curve = Series(name, times, mean, stats["sem"].values, strength=style.strengths(kept, runs))
    if is_theory([point]) and not kept[times > 0].any():
        return curve._replace(notes=["no theory"])
    if not kept.any():
        return curve._replace(
            notes=[replace(counts, undefined=0 if counts.stopped else counts.done)]
        )
    last = int(np.flatnonzero(kept)[-1])
    unstable = is_unstable(point, observable, last)
    runaway = f"ran away to {mean[last]:.0e}" * (unstable and not counts.diverged)
    plunging = _plunges(times[kept > 0], mean[kept > 0], rounding_floor(point, observable, last))
    notes = [counts, style.remainder(kept, runs), runaway]
    return curve._replace(notes=notes, unstable=unstable, plunging=plunging)


def _plunges(alpha: Floats, mean: Floats, rounding: float) -> bool:
    """Whether it ends in rounding or in a steep fall, and so at no level that is worth showing."""
    earlier = max(0, min(int(np.searchsorted(alpha, 0.7 * alpha[-1])), alpha.size - 2))
    steep = mean[earlier] * (alpha[earlier] / (alpha[-1] or 1)) ** _STEEPEST_POWER
    return bool(0 <= mean[-1] < max(rounding, steep))


def time_axis(ax: Axes | None, members: Sequence[Point], frame: Frame, x: Clock = "alpha") -> Axes:
    """Logarithmic if that suits the recording times, or if the points' clocks are far apart."""
    if x not in _CLOCKS:
        raise InputError(f"x must be alpha, step or compute, and is {x}")
    ax = frame.axes(ax)
    ax.set_xlabel(_CLOCKS[x])
    paces = [_pace(point, x) * point.size for point in members]
    suits_log = bool(members) and (is_geometric(members[0].alpha) or max(paces) > 10 * min(paces))
    ax.set_xscale(frame.xscale or ("log" if suits_log else "linear"))
    return ax


def _pace(point: Point, x: Clock) -> float:
    """By how much one example advances the clock."""
    return {"alpha": 1 / point.size, "step": 1, "compute": weight_count(point)}[x]


def times_of(point: Point, ax: Axes, x: Clock = "alpha") -> Floats:
    """From the steps, so not quite `alpha` at small N. NaN at times that the axis leaves out."""
    steps = point.column("step")
    times = steps / point.size if x == "alpha" else steps * _pace(point, x)
    return np.where(times <= 0 if ax.get_xscale() == "log" else times < 0, np.nan, times)
