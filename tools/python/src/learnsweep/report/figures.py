"""Lays out panels as figures, and draws them."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import matplotlib.figure
from matplotlib.axes import Axes

from .. import plot
from ..keys import briefly, describe, shared_keys, swept_keys
from ..plot import View, style
from ..point import Point
from ..spellings import as_written
from .panels import into_panels, spread

_PANELS_PER_FIGURE = 6
#: For the page, and for a figure of a size that the user chose for print.
_DOTS_PER_INCH, _PRINT_DOTS_PER_INCH = 150, 300


class Kind(NamedTuple):
    """Draws `series`, in the panels `groups` or else in those that `into_panels` makes.

    `on_theory` joins the caption of a figure that draws a theory. No `wanted` series is left out
    in favour of another.
    """

    name: str
    caption: str
    draw: Callable[..., Axes]
    series: Sequence[Any]
    groups: Sequence[Sequence[Any]] | None = None
    most_panels: int = _PANELS_PER_FIGURE
    on_theory: str = "Lines are the theory for N → ∞, interpolated smoothly."
    wanted: Callable[[Any], bool] = lambda _: False


class Panel(NamedTuple):
    title: str
    draw: Callable[..., Axes]


class Figure(NamedTuple):
    kind: str
    name: str
    caption: str
    panels: list[Panel]
    on_theory: str = ""
    size: tuple[float, float] | None = None


def make_figures(kinds: Iterable[Kind], members: Sequence[Point], view: View) -> list[Figure]:
    table = as_written([point.keys for point in members])
    size, legend, swept = view.get("size"), view.get("legend"), swept_keys(briefly(table))
    each = 1 if size else _PANELS_PER_FIGURE
    figures = []
    for kind in kinds:
        groups = into_panels(kind.series) if kind.groups is None else kind.groups
        wanted = [group for group in groups if any(map(kind.wanted, group))]
        groups = spread(groups, kind.most_panels, wanted.__contains__)
        shared = [shared_keys(as_written([item.keys for item in group])) for group in groups]
        panels = [
            Panel(describe(keys, swept), partial(kind.draw, group, size=size, legend=legend))
            for keys, group in zip(briefly(shared, table), groups, strict=True)
        ]
        caption = kind.caption
        if (shown := sum(map(len, groups))) < len(kind.series):
            caption += f" Shown: {shown} of {len(kind.series)}, spread over the sweep."
        for number, start in enumerate(range(0, len(panels), each), 1):
            name = kind.name if len(panels) <= each else f"{kind.name}-{number}"
            chosen = panels[start : start + each]
            figures.append(Figure(kind.name, name, caption, chosen, kind.on_theory, size))
    return figures


def render(figure: Figure, folder: Path) -> str:
    """Writes the figure as PNG and PDF, and gives a caption that speaks only of what was drawn."""
    columns = min(2, len(figure.panels))
    rows = math.ceil(len(figure.panels) / columns)
    width, height = figure.size or style.PANEL_INCHES
    sentences = [figure.caption]
    with matplotlib.rc_context(plot.STYLE):
        canvas = matplotlib.figure.Figure((columns * width, rows * height))
        canvas.set_layout_engine("constrained", hspace=0.06, wspace=0.03)
        below = [0.0] * rows
        for index, panel in enumerate(figure.panels):
            ax = panel.draw(ax=canvas.add_subplot(rows, columns, index + 1))
            if figure.size is None:
                ax.set_title(style.literal(panel.title, 52), loc="left")
            elif panel.title:
                sentences.append(f"With {panel.title}.")
            if style.has_theory(ax):
                sentences.insert(1, figure.on_theory)
            below[index // columns] = max(below[index // columns], style.inches_below(ax))
        if figure.size is None:
            canvas.set_figheight(rows * height + sum(below))
        png = folder / f"{figure.name}.png"
        canvas.savefig(png, dpi=_PRINT_DOTS_PER_INCH if figure.size else _DOTS_PER_INCH)
        # The layout is the slowest part. It is settled now, unless a legend reaches the lower
        # edge: text has another height in a PDF.
        if not any(below):
            canvas.set_layout_engine("none")
        canvas.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    return " ".join(dict.fromkeys(sentences))
