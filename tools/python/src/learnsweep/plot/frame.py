"""The choices that every figure leaves to its user: scales, limits, size, legend and labels."""

import math
import typing
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Literal, TypedDict

import numpy as np
from matplotlib.axes import Axes

from .._types import InputError
from . import style, ticks

if TYPE_CHECKING:
    from typing_extensions import Unpack as Unpack
else:  # Python 3.10 lacks it, and only type checkers read it
    Unpack = getattr(typing, "Unpack", typing.Optional)

Scale = Literal["linear", "log"]
Place = Literal["beside", "inside", "none"]
Limits = tuple[float | None, float | None]

#: A figure narrower than this, in inches, has no room beside its axes.
_NARROW = 4.5


class View(TypedDict, total=False):
    """The keywords that every function of `learnsweep.plot` takes. `size` is in inches."""

    xscale: Scale | None
    yscale: Scale | None
    xlim: Limits | None
    ylim: Limits | None
    size: tuple[float, float] | None
    legend: Place | None
    labels: Sequence[str] | None


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


@dataclass(frozen=True)
class Frame:
    """A `View` that has been checked. What is None is chosen to suit the data."""

    xscale: Scale | None = None
    yscale: Scale | None = None
    xlim: Limits | None = None
    ylim: Limits | None = None
    size: tuple[float, float] | None = None
    legend: Place | None = None
    labels: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for axis, scale, limits in (("x", self.xscale, self.xlim), ("y", self.yscale, self.ylim)):
            if scale not in (None, "linear", "log"):
                raise InputError(f"{axis}scale must be linear or log, and is {scale}")
            if limits is None:
                continue
            pair = np.array(limits, object)
            ends = [end for end in pair.ravel() if end is not None]
            if pair.shape != (2,) or len(set(ends)) < len(ends) or not all(map(_is_number, ends)):
                raise InputError(f"{axis}lim must be two different numbers, and is {limits}")
            if scale == "log" and any(end <= 0 for end in ends):
                raise InputError(f"{axis}lim must be positive on a logarithmic axis")
        if self.legend not in (None, "beside", "inside", "none"):
            raise InputError(f"legend must be beside, inside or none, and is {self.legend}")
        if self.size is not None and not (
            np.shape(self.size) == (2,) and all(_is_number(s) and 1 <= s <= 40 for s in self.size)
        ):
            raise InputError(
                f"size must be a width and a height of 1 to 40 inches, not {self.size}"
            )

    def axes(self, ax: Axes | None) -> Axes:
        return ax or style.new_axes(self.size)

    def names(self, usual: Sequence[str], unnamed: str = "simulation") -> list[str]:
        """The user's labels in place of the usual names of the series."""
        given: object = self.labels
        usual = [name or unnamed for name in usual]
        if given is None:
            return list(usual)
        texts = list(given) if isinstance(given, Iterable) else []
        if isinstance(given, str | Mapping) or len(texts) != len(usual):
            series = "; ".join(" ".join(name.replace("$", "").split()) for name in usual)
            raise InputError(f"labels must be a list of {len(usual)} texts, for: {series}")
        return [str(text).replace("$", r"\$") for text in texts]

    def fit(self, ax: Axes) -> None:
        """Overrides the scales and limits that the figure chose."""
        for axis, scale, limits in (("x", self.xscale, self.xlim), ("y", self.yscale, self.ylim)):
            if scale is None and limits and any(end is not None and end <= 0 for end in limits):
                scale = "linear"
            if scale and scale != getattr(ax, f"get_{axis}scale")():
                ax.set(**{f"{axis}scale": scale})
                ax.autoscale(axis="x" if axis == "x" else "y")
            if limits:
                ax.set(**{f"{axis}lim": limits})

    def finish(self, ax: Axes, handles: style.Handles, *, below: bool = False) -> Axes:
        self.fit(ax)
        ticks.plain_log_ticks(ax)
        is_narrow = self.size and self.size[0] < _NARROW and not below
        if self.legend == "inside" or (is_narrow and not self.legend):
            ax.legend(handles=handles, frameon=False, handlelength=1.4, labelspacing=0.3)
        elif self.legend != "none" and handles:
            style.legend(ax, handles, below=below)
        return ax
