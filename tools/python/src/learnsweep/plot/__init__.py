"""Figures. Each function draws into the Matplotlib axes `ax`, or new ones, and returns them.

All take the keywords of `View`, for the scales, the limits, the size, the legend and its labels.
Legends stand beside the axes by default, so give your own figures `layout="constrained"`.

The scales are "linear" or "log", the limits are pairs, and `size` is in inches. `legend` is
"beside", "inside" or "none". It names each series by the keys that tell it from the others, or by
your own `labels`, which are printed as they are typed. For the report's fonts, draw inside
`matplotlib.rc_context(plot.STYLE)`. The series differ in marker as well as in colour.

To draw a theory without a simulation, pass the result of `learnsweep.theory` in place of the
points, to any plot of points but `histogram` and `stop_times`. To draw only the theory of a
results file, name an observable such as "theory_eg".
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
