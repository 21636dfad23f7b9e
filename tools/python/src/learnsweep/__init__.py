"""Statistics, figures and reports for the results files of learnsweep.

Start with `open`. The figures are in `learnsweep.plot`.
"""

from .audit import Audit, audit_of, read_audit
from .bootstrap import Estimate
from .committee import EscapeScaling, escape_scaling, escape_times, sorted_overlaps
from .comparison import Efficiency, efficiency
from .curves import BestRate, PowerLaw, best_rates, power_laws
from .gridding import grid
from .keys import select
from .point import Counts, Point, families, points
from .results import InputError, Status, open
from .scaling import Extrapolation, SelfAveraging, extrapolate, self_averaging
from .splitting import Split, splits
from .statistics import ensemble

__all__ = [
    "Audit",
    "BestRate",
    "Counts",
    "Efficiency",
    "EscapeScaling",
    "Estimate",
    "Extrapolation",
    "InputError",
    "Point",
    "PowerLaw",
    "SelfAveraging",
    "Split",
    "Status",
    "audit_of",
    "best_rates",
    "efficiency",
    "ensemble",
    "escape_scaling",
    "escape_times",
    "extrapolate",
    "families",
    "grid",
    "open",
    "points",
    "power_laws",
    "read_audit",
    "select",
    "self_averaging",
    "sorted_overlaps",
    "splits",
]
