"""Runs learnsweep, and turns its results into statistics, figures and reports.

Start with `run`, or with `open` for results that exist. The figures are in `learnsweep.plot`.
"""

from ._types import InputError, ProgramError, Status
from ._version import __version__
from .audit import Audit, audit_of, read_audit
from .committee import EscapeScaling, escape_scaling, escape_times, sorted_overlaps
from .comparison import Efficiency, efficiency
from .curves import PowerLaw, power_laws
from .data.file import write_data
from .driver.commands import (
    check,
    optimise,
    rerun,
    run,
    run_audit,
    stability,
    status,
    submit,
    theory,
)
from .estimates import Estimate
from .gridding import grid
from .keys import select
from .point import Counts, Point, families, points
from .ranking import Ranking, rankings
from .rates import BestRate, best_rates
from .results import open
from .scaling import Extrapolation, SelfAveraging, extrapolate, self_averaging
from .splitting import Split, splits
from .statistics import ensemble
from .stopping import StopScaling, StopTime, stop_scaling, stop_times

optimize = optimise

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
    "ProgramError",
    "Ranking",
    "SelfAveraging",
    "Split",
    "Status",
    "StopScaling",
    "StopTime",
    "__version__",
    "audit_of",
    "best_rates",
    "check",
    "efficiency",
    "ensemble",
    "escape_scaling",
    "escape_times",
    "extrapolate",
    "families",
    "grid",
    "open",
    "optimise",
    "optimize",
    "points",
    "power_laws",
    "rankings",
    "read_audit",
    "rerun",
    "run",
    "run_audit",
    "select",
    "self_averaging",
    "sorted_overlaps",
    "splits",
    "stability",
    "status",
    "stop_scaling",
    "stop_times",
    "submit",
    "theory",
    "write_data",
]
