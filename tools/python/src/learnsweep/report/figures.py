"""Lays out panels as figures, and draws them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.axes import Axes

from .. import plot
from ..keys import describe, shared_keys, swept_keys
from ..plot import View, style
from ..point import Point
from ..spellings import as_written
from .panels import spread

_PANELS_PER_FIGURE = 6
#: For the page, and for a figure of a size that the user chose for print.
_DOTS_PER_INCH, _PRINT_DOTS_PER_INCH = 150, 300


@dataclass(frozen=True)
class Kind:
    """`groups` holds each panel's series, chosen from `available` ones.

    `on_theory` joins the caption of a figure that draws a theory. No `wanted` series is left out
    in favour of another.
    """

    name: str
    caption: str
    draw: Callable[..., Axes]
    groups: Sequence[Sequence[Any]]
    available: int
    most_panels: int = _PANELS_PER_FIGURE
    on_theory: str = "Lines are the theory for N → ∞, interpolated smoothly."
    wanted: Callable[[Any], bool] = lambda _: False


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[..., Axes]


@dataclass(frozen=True)
class Figure:
    kind: str
    name: str
    caption: str
    panels: list[Panel]
    on_theory: str = ""
    size: tuple[float, float] | None = None


@dataclass(frozen=True)
class Image:
    kind: str
    name: str
    panels: int
    caption: str
    png: bytes


def make_figures(kinds: Sequence[Kind], members: Sequence[Point], view: View) -> list[Figure]:
    swept = swept_keys(as_written([point.keys for point in members]))
    look = View(size=view.get("size"), legend=view.get("legend"))
    return [figure for kind in kinds for figure in _figures(kind, swept, look)]


def _figures(kind: Kind, swept: Sequence[str], look: View) -> list[Figure]:
    groups = spread(kind.groups, kind.most_panels, lambda group: any(map(kind.wanted, group)))
    panels = [
        Panel(
            describe(shared_keys(as_written([item.keys for item in group])), swept),
            partial(kind.draw, group, **look),
        )
        for group in groups
    ]
    shown = sum(map(len, groups))
    caption = kind.caption
    if shown < kind.available:
        caption += f" Shown: {shown} of {kind.available}, spread over the sweep."
    each = 1 if look["size"] else _PANELS_PER_FIGURE
    count = math.ceil(len(panels) / each)
    return [
        Figure(
            kind.name,
            kind.name if count == 1 else f"{kind.name}-{index + 1}",
            caption,
            panels[index * each : (index + 1) * each],
            kind.on_theory,
            look["size"],
        )
        for index in range(count)
    ]


def render(figure: Figure, folder: Path) -> Image:
    """Writes the figure as PNG and PDF. The caption speaks only of what was drawn."""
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
    caption = " ".join(dict.fromkeys(sentences))
    return Image(figure.kind, figure.name, len(figure.panels), caption, png.read_bytes())
