"""Figures. Each function draws into the Matplotlib axes `ax`, or new ones, and returns them.

All take the keywords of `View`, for the scales, the limits, the size, the legend and its labels.
Legends stand beside the axes by default, so give your own figures `layout="constrained"`.
"""

from .committee import biases, output_weights, overlaps
from .curves import differences, efficiency, learning_curves
from .distributions import histogram, stop_times
from .frame import View
from .maps import map, rate_map
from .style import STYLE
from .swept import against, escape_times, stop_scaling, variance_scaling

__all__ = [
    "STYLE",
    "View",
    "against",
    "biases",
    "differences",
    "efficiency",
    "escape_times",
    "histogram",
    "learning_curves",
    "map",
    "output_weights",
    "overlaps",
    "rate_map",
    "stop_scaling",
    "stop_times",
    "variance_scaling",
]
