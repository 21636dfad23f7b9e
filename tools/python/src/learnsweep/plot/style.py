"""What the figures share: colours, names, scales and legends."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.ticker import AutoLocator, LogFormatterSciNotation, LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation
from scipy.interpolate import PchipInterpolator

from .._types import Array, Floats
from ..point import Counts, Point
from ..results import InputError

#: The report's settings, for `matplotlib.rc_context`. Journals want TrueType fonts in a PDF.
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.labelsize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,
    "text.usetex": False,
}
PANEL_INCHES = (5.6, 3.2)
#: Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^Dv<>P"
GREY = "#555555"
#: The opacity of a mean that lacks some of its runs, and of one that lacks most.
FAINT, FAINTEST = 0.45, 0.2
_SMOOTH_POINTS = 400
ALPHA_LABEL = r"examples per weight $\alpha = t/N$"
#: A legend of more lines is taller than the axes.
_MOST_LINES_BESIDE = 15
#: Characters in a line under the axes, times the font size in points.
_ROOM_BELOW = 560
THEORY = "theory"
ERRORS = "± 2 standard errors"
#: The marker of a value that is only a lower bound.
AT_LEAST = r"$\uparrow$"
_BELOW, _OWN_FIGURE = "legend-below", "learnsweep-figure"
#: A blow-up is followed up to this factor above the stable series.
_HEADROOM = 100
#: Of a series that plunges or reaches rounding, so many decades are shown.
_MOST_DECADES = 6

Handles = Sequence[Artist]

_NAMES = {
    "eg": ("generalisation error", r"\epsilon_g"),
    "eg_sign": ("error rate", r"\epsilon_\pm"),
    "eg_train": ("training error", r"\epsilon_t"),
    "alpha_stop": ("stopping time", r"\alpha_\mathrm{stop}"),
    "q": ("squared length", "q"),
    "r": ("overlap", "r"),
    "c": ("posterior variance", r"\mathrm{Tr}\,C"),
    "N": ("size", "N"),
    "eta": ("learning rate", r"\eta"),
    "error": ("squared error", r"|\epsilon|^2"),
    "fisher_error": ("Fisher error", r"\epsilon^\mathsf{T}\!A\,\epsilon"),
}
_LETTERS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma "
    "tau upsilon phi chi psi omega"
)
_GREEK = dict(zip(_LETTERS.split(), "αβγδεζηθικλμνξοπρστυφχψω", strict=True))
_SYMBOLIC = re.compile(rf"({'|'.join(_GREEK)}|[A-Za-z])(?:_?([0-9]+)|_([a-z]+))?")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # only here, since it looks for a display

    figure = plt.figure(figsize=size or PANEL_INCHES, layout="constrained")
    if size is None:
        figure.set_gid(_OWN_FIGURE)
    return figure.add_subplot()


def require_findings(given: object, kind: type, maker: str) -> None:
    if not isinstance(given, Sequence) or not all(isinstance(item, kind) for item in given):
        raise InputError(f"this figure takes the list that learnsweep.{maker} returns")


def literal(text: str, width: int = 26) -> str:
    """Wraps text from a file, in which only the names of keys become mathematics."""

    def unbroken(pair: re.Match[str]) -> str:
        """A key stays on one line with its value, if they fit."""
        return pair[0].replace(" ", "\N{NO-BREAK SPACE}") if len(pair[0]) <= width else pair[0]

    text = re.sub(r"(?<= = )10{4,}(?=,|$)", lambda number: _power_of_ten(number[0]), text)
    joined = re.sub(r"\S+ = \S+", unbroken, text)
    lines = textwrap.wrap(joined, width, max_lines=12, break_on_hyphens=False)
    escaped = "\n".join(lines).replace("$", r"\$")
    return re.sub(r"(?<![^\s(])\w+(?=\s=\s)", lambda name: _lettered(name[0]), escaped)


def _power_of_ten(digits: str) -> str:
    return "10" + str(len(digits) - 1).translate(_SUPERSCRIPTS)


def _lettered(name: str) -> str:
    """Such as η for `eta`, and r with a subscript for `r0`. Other names stay as they are."""
    if not (parts := _SYMBOLIC.fullmatch(name)):
        return name
    index = parts[2] or parts[3]
    return f"${_GREEK.get(parts[1], parts[1])}" + (rf"_\mathrm{{{index}}}$" if index else "$")


def symbol(name: str) -> str:
    """Of an observable or a key."""
    return f"${_NAMES[name][1]}$" if name in _NAMES else _lettered(literal(name))


def axis_label(name: str, members: Sequence[Point] = ()) -> str:
    """On data, the error is named for what it is: a measurement on the test examples."""
    words = _NAMES[name][0] if name in _NAMES else ""
    if name == "eg" and members and not any(point.has_teacher for point in members):
        words = "test error"
    return f"{words} {symbol(name)}".strip()


def series_label(label: str, counts: Counts, *remarks: str) -> str:
    """The label, and under it the runs that the series lacks and any remarks."""
    notes = "; ".join(filter(None, [str(counts), *remarks]))
    return literal(label or "simulation") + (f"\n{literal(f'({notes})')}" if notes else "")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def dots(index: int) -> dict[str, Any]:
    """The look of measured series. Their shapes differ too, for print in black and white."""
    return {
        "color": colour(index),
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 4,
        "markerfacecolor": "white",
        "linestyle": "none",
        "zorder": 3,
    }


def strengths(kept: Array, runs: Array | int) -> Floats:
    """How strongly to draw means over `kept` of the `runs`, since survivors are no fair sample."""
    return np.select([kept >= runs, 2 * kept > runs], [1.0, FAINT], FAINTEST)


def remainder(kept: Array, runs: Array | int) -> str:
    """The legend's remark on the faint means; empty if there are none."""
    faint = (kept > 0) & (kept < runs)
    if not faint.any():
        return ""
    fewest, most = kept[faint].min(), kept[faint].max()
    span = f"{fewest}" if fewest == most else f"{fewest} to {most}"
    return f"faint: only {span} of {np.broadcast_to(runs, kept.shape)[faint].max()} runs remain"


def draw_bars(
    ax: Axes, index: int, x: Floats, bars: tuple[Floats, Floats], strength: Floats | float
) -> None:
    for level in (1, FAINT, FAINTEST):
        if (chosen := (strength == level) & np.isfinite(x + bars[0] + bars[1])).any():
            low, high = (end[chosen] for end in bars)
            ax.vlines(x[chosen], low, high, color=colour(index), linewidth=1, alpha=level)


def draw_values(
    ax: Axes,
    index: int,
    label: str,
    x: Floats,
    y: Floats,
    bars: tuple[Floats, Floats],
    strength: Floats | float = 1,
) -> Artist:
    """A series with error bars. Returns its entry for the legend."""
    draw_bars(ax, index, x, bars, strength)
    for level in (1, FAINT, FAINTEST):
        if (chosen := np.broadcast_to(strength, x.shape) == level).any():
            ax.plot(x[chosen], y[chosen], alpha=level, **dots(index))
    return ax.plot([], [], label=label, **dots(index))[0]


def is_line(y: Floats) -> bool:
    """A flow that ends at its start draws no line."""
    return bool(np.isfinite(y).sum() >= min(2, max(1, y.size)))


def theory_lines(ax: Axes, curves: Sequence[tuple[Floats, Floats]]) -> bool:
    """Draws each series' prediction, in grey where several share it. True if there is any."""
    for index, (x, y) in enumerate(curves):
        twins = sum(o.shape == y.shape and np.allclose(o, y, 1e-6, 0, True) for _, o in curves)
        look: dict[str, Any] = {"color": GREY if twins > 1 else colour(index), "linewidth": 1.1}
        if is_line(y):
            marker = "_" if y.size == 1 else None
            ax.plot(*smooth(ax, x, y), marker=marker, markersize=12, gid=THEORY, **look)
    return has_theory(ax)


def has_theory(ax: Axes) -> bool:
    return any(line.get_gid() == THEORY for line in ax.lines)


def smooth(ax: Axes, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A curve through the values, which never overshoots them and keeps their gaps."""
    known = np.isfinite(x) & np.isfinite(y)
    places, first = np.unique(x[known], return_index=True)
    if not 3 <= places.size < _SMOOTH_POINTS:
        return x, y
    values = y[known][first]
    log_x, log_y = ax.get_xscale() == "log" and places[0] > 0, bool((values > 0).all())
    knots = np.log(places) if log_x else places
    parts = -(-_SMOOTH_POINTS // places.size)
    fine = np.interp(np.arange((knots.size - 1) * parts + 1) / parts, np.arange(knots.size), knots)
    curve = PchipInterpolator(knots, np.log(values) if log_y else values)(fine)
    for gap in np.flatnonzero(np.diff(np.cumsum(~known)[known][first])):
        curve[gap * parts + 1 : (gap + 1) * parts] = np.nan
    return np.exp(fine) if log_x else fine, np.exp(curve) if log_y else curve


def line_key(label: str, linestyle: Any = "-") -> Line2D:
    return Line2D([], [], color=GREY, linewidth=1.1, linestyle=linestyle, label=label)


def mark_key(label: str, marker: str = "|") -> Line2D:
    return Line2D([], [], color=GREY, linestyle="none", marker=marker, markersize=9, label=label)


def legend(ax: Axes, handles: Handles) -> None:
    """Beside the axes, where it can cover no data; or under them, in wider lines, if it is long."""
    texts = [str(handle.get_label()) for handle in handles]
    look: dict[str, Any] = {"frameon": False, "borderaxespad": 0, "handlelength": 1.6}
    if sum(text.count("\n") + 1 for text in texts) <= _MOST_LINES_BESIDE:
        ax.legend(handles, texts, loc="upper left", bbox_to_anchor=(1.01, 1), **look)
        return
    font = FontProperties(size=rcParams["legend.fontsize"])
    width = int(_ROOM_BELOW / font.get_size_in_points())
    texts = [
        textwrap.fill(text, width, break_on_hyphens=False, break_long_words=False) for text in texts
    ]
    under_label = ax.transAxes + ScaledTranslation(0, -0.55, ax.figure.dpi_scale_trans)
    ax.legend(
        handles, texts, loc="upper left", bbox_to_anchor=(0, 0), bbox_transform=under_label, **look
    ).set_gid(_BELOW)
    if isinstance(ax.figure, Figure) and ax.figure.get_gid() == _OWN_FIGURE:
        ax.figure.set_figheight(PANEL_INCHES[1] + inches_below(ax))


def inches_below(ax: Axes) -> float:
    """The height that a figure must add for a legend under these axes."""
    key = ax.get_legend()
    if key is None or key.get_gid() != _BELOW:
        return 0
    return float(key.get_window_extent().height / ax.figure.dpi)


def ceiling(series: Sequence[Floats], unstable: Sequence[bool]) -> float:
    """Where the unstable series leave the axes, so that they do not flatten the rest."""
    stable = [values for values, lost in zip(series, unstable, strict=True) if not lost]
    sizes = np.abs(np.concatenate([np.empty(0), *stable]))
    return _HEADROOM * float(sizes[np.isfinite(sizes)].max(initial=0)) or np.inf


def floor(series: Sequence[Floats], plunging: Sequence[bool]) -> float:
    """Where the plunging series leave the axes, so that they do not hide what went before."""
    ends = []
    for values, plunges in zip(series, plunging, strict=True):
        if (positive := values[values > 0]).size:
            ends.append(max(positive.min(), plunges * positive.max() / 10**_MOST_DECADES))
    return min(ends, default=0)


def mark_exit(ax: Axes, index: int, x: Floats, y: Floats) -> None:
    """An arrowhead on the edge, where a series first lies outside the axes' final limits."""
    low, high = ax.get_ylim()
    for outside, edge, marker in ((y > high, 1, "^"), (y < low, 0, "v")):
        if (places := x[outside & np.isfinite(x)]).size:
            look: dict[str, Any] = {"color": colour(index), "marker": marker, "markersize": 6}
            ax.plot(places[0], edge, transform=ax.get_xaxis_transform(), clip_on=False, **look)


def is_geometric(times: Floats) -> bool:
    """Whether the times are spread more evenly on a logarithmic axis than on a linear one."""
    positive = times[times > 0]
    if positive.size < 3 or positive[-1] < 20 * positive[0]:
        return False
    linear, logarithmic = np.diff(positive), np.diff(np.log(positive))
    return bool(logarithmic.max() / logarithmic.sum() < linear.max() / linear.sum())


def choose_y_scale(ax: Axes, values: Sequence[Floats]) -> None:
    """Logarithmic for positive values that span over a factor 10."""
    known = np.concatenate([np.empty(0), *values])
    known = known[np.isfinite(known)]
    positive = known[known > 0]
    if positive.size and known.min() >= 0 and positive.max() > 10 * positive.min():
        margin = (positive.max() / positive.min()) ** 0.06
        ax.set_yscale("log", nonpositive="clip")
        ax.set_ylim(positive.min() / margin, positive.max() * margin)


def plain_log_ticks(ax: Axes) -> None:
    """On a short logarithmic x axis, Matplotlib's labels such as 3 × 10⁻¹ run into each other."""
    low, high = sorted(ax.get_xlim())
    if isinstance(ax.xaxis.get_major_locator(), LogLocator) and high < 100 * low:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 6 * low else AutoLocator())
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())


def log_size_axis(ax: Axes, sizes: Sequence[int]) -> None:
    ax.set_xscale("log")
    ax.set_xlabel(axis_label("N"))
    distinct = sorted(set(sizes))
    if (
        distinct
        and distinct[-1] < 100 * distinct[0]
        and len(distinct) <= 6
        and distinct[-1] < 10**5
    ):
        ax.set_xticks(distinct, [str(size) for size in distinct])
        ax.xaxis.set_minor_formatter(NullFormatter())
    else:
        ax.xaxis.set_minor_formatter(LogFormatterSciNotation(minor_thresholds=(1, 0.2)))
