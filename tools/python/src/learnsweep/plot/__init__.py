"""Figures. Each function draws into the Matplotlib axes `ax`, or new ones, and returns them.

All take the keywords of `View`, for the scales, the limits, the size and the legend. Legends stand
beside the axes by default, so give your own figures `layout="constrained"`.
"""

from .committee import escape_times, output_weights, overlaps
from .curves import efficiency, learning_curves
from .distributions import histogram, variance_scaling
from .frame import View
from .paired import differences
from .rates import rate_map
from .stopping import stop_scaling, stop_times
from .style import STYLE
from .swept import against

__all__ = [
    "STYLE",
    "View",
    "against",
    "differences",
    "efficiency",
    "escape_times",
    "histogram",
    "learning_curves",
    "output_weights",
    "overlaps",
    "rate_map",
    "stop_scaling",
    "stop_times",
    "variance_scaling",
]
