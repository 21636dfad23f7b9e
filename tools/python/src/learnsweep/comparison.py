"""On-line against off-line learning, and against the bounds on both."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._types import Floats, Keys
from .bootstrap import Estimate, estimate, mean_draws
from .point import Counts, Point, Source, points, shared_time, total_counts

#: The keys that decide which examples a learner sees.
_TASK_KEYS = (
    *("task", "N", "noise", "flip", "inputs", "condition", "dof", "atom"),
    *("potential", "signal", "K", "M", "activation"),
)
#: These must agree too, where both learners use them.
_BELIEF_KEYS = ("model", "model_noise", "model_flip", "prior_variance")


@dataclass(frozen=True)
class Efficiency:
    """The error of `reference` over the learner's mean error: 1 if they do equally well.

    `reference` is an off-line learner on the same examples, or a theory column.
    """

    keys: Keys
    point: int
    observable: str
    alpha: float
    reference: str
    ratio: Estimate
    counts: Counts


def is_offline(point: Point) -> bool:
    return str(point.keys.get("learner", "")).startswith("batch-")


def is_bayesian_or_offline(point: Point) -> bool:
    return is_offline(point) or str(point.keys.get("learner", "")).startswith("bayes")


def bound_column(observable: str) -> str:
    """The best off-line curve for `eg`; for the others their asymptote as t grows."""
    return "theory_eg_batch" if observable == "eg" else f"theory_{observable}"


def efficiency(
    source: Source, observable: str = "eg", alpha: float | None = None
) -> list[Efficiency]:
    """Each learner against its bound, and each on-line learner against each off-line one.

    For `fisher_error` on a realizable rule, the bound is that of Cramér and Rao.
    """
    members = points(source)
    offline: dict[tuple[Any, ...], list[Point]] = defaultdict(list)
    for point in filter(is_offline, members):
        offline[_task(point)].append(point)
    found: list[Efficiency] = []
    for point in members:
        if point.counts.done:
            rivals = [] if is_offline(point) else offline[_task(point)]
            found += _comparisons(point, rivals, observable, alpha)
    return found


def _task(point: Point) -> tuple[Any, ...]:
    return tuple(point.keys.get(name) for name in _TASK_KEYS)


def _same_beliefs(a: Point, b: Point) -> bool:
    return all(a.keys[k] == b.keys[k] for k in _BELIEF_KEYS if k in a.keys and k in b.keys)


def _comparisons(
    point: Point, rivals: list[Point], observable: str, alpha: float | None
) -> Iterator[Efficiency]:
    def draws(of: Point, time: int) -> Floats:
        return mean_draws(of.blocks(observable, np.array([time])), of.size)[:, 0]

    for rival in [None, *(r for r in rivals if r.counts.done and _same_beliefs(point, r))]:
        pair = [point] if rival is None else [point, rival]
        time = shared_time(pair, observable, alpha)
        if time is None:
            continue
        column = bound_column(observable)
        reference = point.column(column)[time] if rival is None else draws(rival, time)
        with np.errstate(all="ignore"):
            ratio = reference / draws(point, time)
        if np.isfinite(ratio[0]):
            yield Efficiency(
                keys=point.keys,
                point=point.number,
                observable=observable,
                alpha=float(point.alpha[time]),
                reference=column if rival is None else str(rival.keys["learner"]),
                ratio=estimate(ratio, min(p.counts.done for p in pair)),
                counts=total_counts(pair),
            )
