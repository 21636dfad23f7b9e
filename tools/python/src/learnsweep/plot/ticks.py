"""Axes that show the values of a key, and ticks whose labels stand apart."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from .._types import Floats, InputError, KeyValue
from ..keys import excerpts
from . import style

#: With more values than this, an axis is marked at round numbers.
_MOST_TICKS = 7
#: Cells keep their true places only if no gap is over so many times another.
_MOST_UNEVEN = 1.5


class _Apart(ticker.FixedLocator):
    """Leaves out as many ticks as it must, at the length that the axis has when it is drawn."""

    def __init__(self, places: Floats, ems: float):
        super().__init__(places.tolist())
        self.places, self.ems = places, ems

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        scale = self.axis.get_transform().transform
        span = np.ptp(scale(np.array(self.axis.get_view_interval())))
        # Matplotlib counts the room for labels that are 3 em wide, or 2 em high.
        share = self.ems / 3 if self.axis is self.axis.axes.xaxis else 0.7
        gap = span * share / max(1, self.axis.get_tick_space())
        for every in range(1, self.places.size):
            if np.diff(scale(self.places[::every])).min() >= gap:
                return list(self.places[::every])
        return list(self.places[:1])


def is_geometric(values: Floats, least_span: float = 20) -> bool:
    """Whether they are spread more evenly on a logarithmic axis than on a linear one."""
    positive = values[values > 0]
    if positive.size < 3 or positive[-1] < least_span * positive[0]:
        return False
    linear, logarithmic = np.diff(positive), np.diff(np.log(positive))
    return bool(logarithmic.max() / logarithmic.sum() < linear.max() / linear.sum())


def key_axis(
    ax: Axes,
    side: str,
    key: str,
    values: Iterable[KeyValue],
    scale: str | None,
    cells: bool = False,
) -> dict[KeyValue, float]:
    """Sets up the axis "x" or "y", and gives the place of each of the key's values, in order."""
    held, axis = list(dict.fromkeys(values)), ax.xaxis if side == "x" else ax.yaxis
    axis.set_label_text(style.axis_label(key))
    if any(isinstance(value, str) for value in held):
        short, width = excerpts(held), 48 // len(held) if side == "x" else 16
        names = [style.literal(short.get(value, str(value)), max(12, width)) for value in held]
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axis.set_ticks(range(len(held)), names, **slant if side == "x" and len(held) > 3 else {})
        ax.set(**{f"{side}lim": (-0.5, len(held) - 0.5)})
        return {value: place for place, value in enumerate(held)}
    places = numbers = np.sort(np.array(held, dtype=float))
    if scale == "log" and (numbers <= 0).any():
        raise InputError(f"{key} = {numbers[0]:g} has no place on a logarithmic axis: use select")
    suits_log = (numbers > 0).all() and (key == "N" or is_geometric(numbers, 1 if cells else 20))
    is_log = scale == "log" if scale else suits_log
    gaps = np.diff(np.log(numbers) if is_log else numbers)
    if cells and not scale and gaps.size and gaps.max() > _MOST_UNEVEN * gaps.min():
        places, is_log = np.arange(float(numbers.size)), False
    ax.set(**{f"{side}scale": "log" if is_log else "linear"})
    found: dict[KeyValue, float] = dict(zip(numbers.tolist(), places.tolist(), strict=True))
    is_crowded = places is numbers and len(held) > _MOST_TICKS
    if is_crowded and not is_log:
        locator = ticker.MaxNLocator(_MOST_TICKS, steps=[1, 2, 5])
        places = numbers = np.array(locator.tick_values(numbers[0], numbers[-1]))
    if held and (cells or key == "N") and not (is_crowded and is_log):
        digits = next(
            d for d in range(3, 18) if len({f"{n:.{d}g}" for n in numbers}) == places.size
        )
        texts = [style.size_label(n) if n % 1 == 0 else f"{n:.{digits}g}" for n in numbers]
        axis.set_major_locator(_Apart(places, 0.65 * max(map(len, texts)) + 0.5))
        axis.set_major_formatter(lambda at, _: texts[np.abs(places - at).argmin()])
        axis.set_minor_locator(ticker.NullLocator())
    return found


def plain_log_ticks(ax: Axes) -> None:
    """On a short logarithmic x axis, Matplotlib's labels such as 3 × 10⁻¹ run into each other."""
    low, high = sorted(ax.get_xlim())
    if isinstance(ax.xaxis.get_major_locator(), ticker.LogLocator) and high < 100 * low:
        ax.xaxis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5)) if high > 6 * low else ticker.AutoLocator()
        )
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
