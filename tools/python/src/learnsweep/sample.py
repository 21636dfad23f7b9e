"""The runs of one point at one time, and what can be said of their mean.

Every analysis asks here whether a mean can be trusted, so all of them treat lost runs, heavy tails
and the luck of a table of data alike.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from ._types import Array, Floats, Status
from .estimates import RISK, UNKNOWN, Estimate, margin
from .point import BLOCK_VALUES, Counts, Point
from .scales import is_bounded
from .statistics import moments_of_each

#: The mean of a wider lognormal law overflows.
_WIDEST = 37
STOPPED = "Runs had stopped, and the rest are no fair sample: run it without until."
HEAVY_TAIL = "A few runs carry the mean, so it has no error: add replicas, or use the median."


@dataclass(frozen=True, eq=False)
class Sample:
    point: Point
    observable: str
    #: By replica; NaN where there is none.
    values: Floats
    stats: dict[str, float]

    @property
    def n(self) -> int:
        return int(self.stats["n"])

    @cached_property
    def counts(self) -> Counts:
        return self.point.counts_given(self.values)

    @cached_property
    def diverged(self) -> int:
        """By this time."""
        gone = self.point.status[: self.values.size] == Status.DIVERGED.value
        return int(np.count_nonzero(gone & ~np.isfinite(self.values)))

    @property
    def is_fair(self) -> bool:
        """The runs that remain after others have stopped or diverged are not."""
        return not (self.counts.stopped or self.diverged)

    @property
    def is_heavy(self) -> bool:
        return bool(self.stats["heavy_tail"])

    @property
    def obstacle(self) -> str:
        """Why it has no mean, or no error of it, and what to do; empty if it has both."""
        if self.counts.stopped:
            return STOPPED
        if self.diverged:
            return "Runs had diverged, and the rest are no fair sample: take an earlier time."
        return HEAVY_TAIL * self.is_heavy

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Of the true mean, even if a heavy tail hides runs far beyond those seen."""
        if not self.is_heavy:
            return self.mean().interval
        least, low, middle, high, most = np.nanquantile(self.values, np.linspace(0, 1, 5)).tolist()
        if self.stats["skewness"] < 0:
            return least + self.n * (least - middle), high
        # Products of random factors are lognormal, and the highest run is at least one σ up.
        sigma = min(math.log(most / middle), _WIDEST) if middle > 0 else 0
        ceiling = max(most + self.n * (most - middle), middle * math.exp(sigma**2 / 2))
        if is_bounded(self.point, self.observable):  # by 1, and only so many runs can be hidden
            ceiling = min(ceiling, most - math.log(RISK) / self.n)
        return low, ceiling

    def mean(self, among: int = 1) -> Estimate:
        """`among` is the number of means from which this one was picked."""
        factor = table_factor(self.stats, self)
        return mean_from(self.stats, among, factor) if self.is_fair else UNKNOWN

    def widened(self, draws: Floats) -> Floats:
        """The `bootstrap`'s draws of means on these examples, with the luck of the table."""
        found: Floats = draws[0] + table_factor(self.stats, self) * (draws - draws[0])
        return found


def samples_of(members: Sequence[Point], observable: str, time: int) -> list[Sample]:
    every = [point.samples(observable, time) for point in members]
    return list(map(Sample, members, repeat(observable), every, moments_of_each(every)))


def table_factor(stats: dict[str, float], *terms: Sample) -> float:
    """By how much the luck of a table widens the error of a mean, or of a difference of `terms`.

    All replicas split the same table, so more of them do not average that luck away. Nadeau and
    Bengio (2003) take all scatter for such luck, though a learner's own randomness is none. For an
    error rate, twice the binomial variance of the table's rows bounds it.
    """
    keys = terms[0].point.keys
    share = float(keys.get("test_share", 0))
    if not (share and stats["var"] > 0):
        return 1
    luck = stats["var"] * share / (1 - share)
    if is_bounded(terms[0].point, terms[0].observable):
        rates = (term.stats["mean"] for term in terms)
        luck = min(luck, 2 * sum(rate * (1 - rate) for rate in rates) / float(keys["examples"]))
    return math.sqrt(1 + stats["n"] * luck / stats["var"])


def mean_from(stats: dict[str, float], among: int = 1, factor: float = 1) -> Estimate:
    """The mean of `moments`, with Student's interval stretched towards the longer tail."""
    n, mean, error = stats["n"], stats["mean"], factor * stats["sem"]
    reach = margin(n - 1, among)
    # Twice the Edgeworth term, since the samples that miss are those that understate their skew.
    lean = stats["skewness"] * (2 * reach**2 + 1) / (3 * math.sqrt(max(n, 1)) * factor)
    return Estimate(
        mean, error, (mean - (reach - min(lean, 0)) * error, mean + (reach + max(lean, 0)) * error)
    )


def history_of(point: Point, observable: str, times: Array) -> list[dict[str, float]]:
    """`moments` at each of these times, a few times at once."""
    width = max(1, BLOCK_VALUES // point.status.size)
    parts = (times[start : start + width] for start in range(0, times.size, width))
    blocks = (np.concatenate([*point.blocks(observable, part)]).T for part in parts)
    return [stats for block in blocks for stats in moments_of_each([*block])]
