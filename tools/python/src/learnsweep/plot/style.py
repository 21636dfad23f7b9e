"""What the figures share: colours, names and legends."""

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
from matplotlib.transforms import ScaledTranslation

from .._types import Array, Floats
from ..keys import labels
from ..point import Point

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
#: These keep their colour from one map to the next.
VERDICT_COLOURS = {"undecided": "#999999", "self-averaging": COLOURS[0]}
_MARKERS = "os^Dv<>P"
_DASHES = ("-", "--", ":", "-.")
GREY = "#555555"
#: The opacity of a mean that lacks some of its runs, and of one that lacks most.
FAINT, FAINTEST = 0.45, 0.2
ALPHA_LABEL = r"examples per weight $\alpha = t/N$"
#: A legend of more lines is taller than the axes.
_MOST_LINES_BESIDE = 15
#: Characters in a line under the axes, times the font size in points.
_ROOM_BELOW = 560
THEORY = "theory"
_BELOW, _OWN_FIGURE = "legend-below", "learnsweep-figure"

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


def new_axes(size: tuple[float, float] | None) -> Axes:
    import matplotlib.pyplot as plt  # only here, since it looks for a display

    figure = plt.figure(figsize=size or PANEL_INCHES, layout="constrained")
    if size is None:
        figure.set_gid(_OWN_FIGURE)
    return figure.add_subplot()


def literal(text: str, width: int = 26) -> str:
    """Wraps text from a file, in which only the names of keys become mathematics."""

    def unbroken(pair: re.Match[str]) -> str:
        """A key stays on one line with its value, if they fit."""
        return pair[0].replace(" ", "\N{NO-BREAK SPACE}") if len(pair[0]) <= width else pair[0]

    text = re.sub(r"(?<= = )10{4,}(?=,|$)", lambda number: size_label(int(number[0])), text)
    joined = re.sub(r"\S+ = \S+", unbroken, text)
    lines = textwrap.wrap(joined, width, max_lines=12, break_on_hyphens=False)
    escaped = "\n".join(lines).replace("$", r"\$")
    return re.sub(r"(?<![^\s(])\w+(?=\s=\s)", lambda name: _lettered(name[0]), escaped)


def size_label(size: float) -> str:
    """Such as 10⁶ for a large power of ten."""
    digits = f"{size:.15g}"
    power = str(len(digits) - 1).translate(_SUPERSCRIPTS)
    return f"10{power}" if re.fullmatch("10{4,}", digits) else digits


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


def names_of(items: Sequence[Any]) -> list[str]:
    """Of points or findings."""
    return [literal(label) for label in labels([item.keys for item in items])]


def noted(name: str, *notes: object) -> str:
    """The name of a series, and under it the runs that it lacks and any remarks."""
    text = "; ".join(filter(None, map(str, notes)))
    return f"{name}\n{literal(f'({text})')}".strip() if text else name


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


def line(index: int) -> dict[str, Any]:
    """The look of series that have no markers to tell them apart."""
    return {"color": colour(index), "linewidth": 1.2, "linestyle": _DASHES[index % len(_DASHES)]}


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


def has_theory(ax: Axes) -> bool:
    return any(line.get_gid() == THEORY for line in ax.lines)


def line_key(label: str, linestyle: Any = "-") -> Line2D:
    return Line2D([], [], color=GREY, linewidth=1.1, linestyle=linestyle, label=label)


def mark_key(label: str, marker: str = "|") -> Line2D:
    return Line2D([], [], color=GREY, linestyle="none", marker=marker, markersize=9, label=label)


def legend(ax: Axes, handles: Handles, *, below: bool = False) -> None:
    """Beside the axes, where it can cover no data; or under them, in wider lines, if it is long."""
    texts = [str(handle.get_label()) for handle in handles]
    look: dict[str, Any] = {"frameon": False, "borderaxespad": 0, "handlelength": 1.6}
    if below:
        look |= {"ncols": 3 if len(texts) == 3 else 2, "handletextpad": 0, "columnspacing": 0.5}
    elif sum(text.count("\n") + 1 for text in texts) <= _MOST_LINES_BESIDE:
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
