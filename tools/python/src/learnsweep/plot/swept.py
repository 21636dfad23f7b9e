"""Any result against any key, and the findings against N."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._types import Array, Floats, InputError
from ..committee import EscapeScaling
from ..point import STOP, Counts, Source
from ..scaling import SelfAveraging
from ..stopping import StopScaling
from . import style
from .frame import Frame, Unpack, View
from .series import Series, draw
from .ticks import key_axis
from .values import Group, Results, Statistic, Value, measured, median_stop, results_over

_FEWEST_FOR_CURVE = 5
_AT_LEAST = r"$\uparrow$"
_LAWS = {"logarithmic": (r"fit, $a + b\,\ln N$", "--"), "power law": ("fit, $c\\,N^k$", ":")}


def against(
    source: Source | Sequence[Any] | pd.DataFrame,
    key: str,
    result: str = "eg",
    alpha: float | None = None,
    ax: Axes | None = None,
    *,
    statistic: Statistic | None = None,
    theory: bool = True,
    **view: Unpack[View],
) -> Axes:
    """A result against a key, with a series for each combination of the other keys.

    For points, `result` is an observable, taken at `alpha` or at the last time that all share, or
    `alpha_stop`. `statistic` is the mean by default, and the median for `alpha_stop`. For a list of
    findings, such as `best_rates` returns, `result` is the name of one of their numbers. The
    source may also be the table of `stability`. Points that lack the key are left out.

    `statistic` may be "mean", "median" or "var". The theory is known only at the swept values, so
    it is drawn as dashes if there are fewer than five, and where runs blew up.
    """
    frame = Frame(**view)
    results = results_over(source, [key], result, alpha, statistic)
    if any(value.word for group in results.groups for value in group.values):
        raise InputError(f"{result} is not a number: draw it with plot.map")
    return _draw(ax, frame, results, with_theory=theory)


def variance_scaling(
    findings: Sequence[SelfAveraging], ax: Axes | None = None, **view: Unpack[View]
) -> Axes:
    """The variance against N, with the predicted line, from what `self_averaging` returns."""
    named = _named(findings, SelfAveraging, "self_averaging")
    frame = Frame(**view)
    times = {finding.alpha for finding in findings if finding.alpha is not None}
    groups = []
    for name, finding in named:
        values = [
            Value(
                {"N": s.N}, s.var, s.var_sem, s.theory_var or np.nan, unstable=s.ran_away
            )._replace(kept=s.n, runs=s.n + s.diverged + s.stopped)
            for s in finding.sizes
            if s.fluctuates
        ]
        rounded = [s.N for s in finding.sizes if s.n > 1 and not s.fluctuates]
        time = f"α = {finding.alpha:g}" if len(times) > 1 and finding.alpha is not None else ""
        groups.append(
            Group(name, values, [time, str(finding.counts), _at("only rounding", rounded)])
        )
    at = rf" at $\alpha$ = {times.pop():g}" if len(times) == 1 else ""
    label = f"variance of {style.symbol(findings[0].observable)}{at}" if findings else ""
    # The axis spans a decade, or a flat variance would look as if it varied.
    stable = [value for group in groups for value in group.values if not value.unstable]
    decade = np.median([value.value for value in stable] or np.nan) * np.array([0.3, 3.3])
    showing = [decade, _column(stable, "theory", float)]
    return _draw(ax, frame, Results(["N"], label, groups), fewest=2, scale="log", showing=showing)


def escape_times(
    findings: Sequence[EscapeScaling], ax: Axes | None = None, **view: Unpack[View]
) -> Axes:
    """The median time of escape from the plateau against N, from what `escape_scaling` returns."""
    groups = []
    for name, finding in _named(findings, EscapeScaling, "escape_scaling"):
        values = [measured({"N": size.N}, size.median, size.counts) for size in finding.sizes]
        stuck = [size.N for size in finding.sizes if not size.median]
        sizes = np.array([size.N for size in finding.sizes if size.median], float)
        a, b = finding.intercept, finding.slope
        fits = [("logarithmic", sizes, a.value + b.value * np.log(sizes))] if a and b else []
        groups.append(Group(name, values, [_at("no median", stuck)], fits))
    results = Results(["N"], r"median $\alpha$ of escape", groups)
    return _draw(ax, Frame(**view), results, scale="linear")


def stop_scaling(
    findings: Sequence[StopScaling], ax: Axes | None = None, **view: Unpack[View]
) -> Axes:
    """The median `alpha_stop` against N with its fits, from what `stop_scaling` returns.

    A verdict's own law is drawn, and both laws where there is none.
    """
    groups = []
    for name, finding in _named(findings, StopScaling, "stop_scaling"):
        sizes = np.geomspace(min(finding.fitted, default=1), max(finding.fitted, default=1))
        fits = [
            (fit.law, sizes, fit.at(sizes))
            for fit in (finding.logarithmic, finding.power_law)
            if fit and finding.verdict in (fit.law, "neither", "undecided")
        ]
        groups.append(Group(name, list(map(median_stop, finding.sizes)), [finding.verdict], fits))
    scale = "log" if any(finding.verdict == "power law" for finding in findings) else "linear"
    results = Results(["N"], f"median {style.axis_label(STOP)}", groups)
    return _draw(ax, Frame(**view), results, scale=scale)


def _named(findings: Sequence[Any], kind: type, maker: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(findings, Sequence) or not all(isinstance(f, kind) for f in findings):
        raise InputError(f"this figure takes the list that learnsweep.{maker} returns")
    return zip(style.names_of(findings), findings, strict=True)


def _at(remark: str, sizes: Sequence[int]) -> str:
    return f"{remark} at N = {', '.join(map(str, sizes))}" if sizes else ""


def _draw(
    ax: Axes | None,
    frame: Frame,
    results: Results,
    with_theory: bool = True,
    fewest: int = _FEWEST_FOR_CURVE,
    **axis: Any,
) -> Axes:
    """The theory is drawn as a curve if it has at least the `fewest` values."""
    (key,), groups, ax = results.axes, results.groups, frame.axes(ax)
    places = key_axis(ax, "x", key, (v.keys[key] for g in groups for v in g.values), frame.xscale)
    ax.set_ylabel(results.label)
    is_choice = any(isinstance(value, str) for value in places)
    series, keys = [], []
    for index, (name, values, remarks, fits) in enumerate(groups):
        values = sorted(values, key=lambda value: places[value.keys[key]])
        x = np.array([places[value.keys[key]] for value in values], float)
        y, error, theory = (_column(values, field, float) for field in ("value", "error", "theory"))
        kept, runs = _column(values, "kept", int), _column(values, "runs", int)
        unstable, is_bound = _column(values, "unstable", bool), _column(values, "is_bound", bool)
        if is_choice:  # side by side
            x += 0.5 * (index - (len(groups) - 1) / 2) / len(groups)
        if is_bound.any():
            ax.plot(x[is_bound], y[is_bound], ls="", marker=_AT_LEAST, ms=9, c=style.colour(index))
            keys.append(style.mark_key("at least: runs had\nnot stopped", _AT_LEAST))
            axis["showing"] = [*axis.get("showing", ()), y[is_bound]]
        for law, sizes, fit in (fit for fit in fits if np.isfinite(fit[2]).any()):
            ax.plot(sizes, fit, color=style.colour(index), linewidth=1.1, linestyle=_LAWS[law][1])
            keys.append(style.line_key(*_LAWS[law]))
        notes = [sum((v.counts for v in values), Counts()), style.remainder(kept, runs), *remarks]
        notes += ["some ran away"] * any(v.unstable and not v.counts.diverged for v in values)
        flow = _parted(x, theory if with_theory else np.nan * x, unstable | is_choice, fewest)
        y, strength = np.where(is_bound, np.nan, y), style.strengths(kept, runs)
        plunging = any(value.rounded for value in values)
        series.append(Series(name, x, y, error, flow, strength, notes, unstable, plunging))
    return draw(ax, frame, series, keys, in_time=False, only_theory=results.only_theory, **axis)


def _column(values: Sequence[Value], field: str, kind: type) -> Array:
    return np.array([getattr(value, field) for value in values], kind)


def _parted(x: Floats, theory: Floats, apart: Array, fewest: int) -> tuple[Floats, Floats]:
    """Puts gaps where a curve would make up the place of a blow-up or a minimum."""
    joined = theory[np.isfinite(theory) & ~apart]
    if joined.size < fewest and not np.allclose(joined, joined[:1], 1e-6, 0):
        apart = np.ones_like(apart)
    gaps = np.flatnonzero(apart[1:] | apart[:-1]) + 1
    return np.insert(x, gaps, np.nan), np.insert(theory, gaps, np.nan)
