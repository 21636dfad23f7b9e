"""Fixed points of the flows: the critical rates, and the plateau's growth."""

import math
from collections.abc import Iterator

from scipy import optimize

from . import plateau
from .claims import Claim, exact
from .runs import Runs


def critical_rates(runs: Runs) -> Iterator[Claim]:
    rows = runs.stability("later-critical-rates", critical="eta")
    laws = {
        "`linear`, minus 2": 2,
        "one `erf` unit, minus π√(5/3)": math.pi * math.sqrt(5 / 3),
        "K = M = 2, minus 2.3068": optimize.brentq(plateau.growth_when_perfect, 2, 3),
        "phase retrieval, minus 1/6": 1 / 6,
    }
    perfect = rows[rows["growth"] < 0]
    for (name, law), found in zip(laws.items(), perfect["critical"], strict=True):
        yield exact(f"The critical rate of {name}", "`later-critical-rates`", found - law, 1e-4)


SECTIONS = {"Later: critical rates": critical_rates}
