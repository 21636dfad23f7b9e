"""On-line against off-line learning, and against the bounds on both."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._facts import words_in
from ._types import Floats, Keys
from .bootstrap import estimate, mean_draws
from .estimates import UNKNOWN, Estimate, Finding
from .keys import grouped
from .observables import chosen
from .point import Counts, Point, Source, points_with, shared_time
from .roles import Roles, having, roles_of, value_with
from .sample import samples_of
from .scales import rounding_floor
from .units import teachers_are_classes

#: The roles that shape a teacher, and the values at which they leave it as some learners assume.
_PLAIN_TEACHER: Keys = {
    "teacher_weights": "1",
    "teacher_lengths": "1",
    "teacher_overlap": 0,
    "teacher_bias": "0",
}


@dataclass(frozen=True, repr=False)
class Efficiency(Finding):
    """The error of `reference` over the learner's mean error: 1 if they do equally well.

    `reference` is an off-line learner on the same examples, or a theory column. Both means are
    over the same `n` replicas: those in which both learners have a value. `reason` says why a
    number is missing.
    """

    keys: Keys
    point: int
    observable: str
    alpha: float
    reference: str
    ratio: Estimate
    n: int
    counts: Counts
    reason: str = ""


def is_bayesian_or_offline(point: Point) -> bool:
    return point.is_offline or "bayesian" in point.roles.of_learner(point.keys)


def is_realizable(keys: Keys) -> bool:
    """Whether the student's model of an example is right. Forgetting is no part of that."""
    roles = roles_of(keys)
    truths = {name: roles.of_key(name)["assumes"] for name in having(keys, "assumes")}
    return all(
        keys[name] == keys.get(truth) or "drift" in roles.of_key(truth)
        for name, truth in truths.items()
    )


def bound_column(observable: str, roles: Roles) -> str:
    """The best off-line curve for `eg`; for the others their asymptote as t grows."""
    return roles.of_observable(observable).get("bound", f"theory_{observable}")


def efficiency(
    source: Source, observable: str | None = None, alpha: float | None = None
) -> list[Efficiency]:
    """The ratio of its bound, and of each off-line learner's error, to each learner's error.

    Only on-line learners are compared with off-line ones, on the replicas in which both have a
    value.

    For `fisher_error` on a realizable rule, the bound is that of Cramér and Rao. A learner
    whose error is zero to rounding has no ratio.
    """
    members = points_with(source, observable)
    offline = grouped((point for point in members if point.is_offline), examples_of)
    found: list[Efficiency] = []
    for point in (member for member in members if member.counts.done):
        rivals = [] if point.is_offline else offline.get(examples_of(point), [])
        found += _comparisons(point, rivals, chosen([point, *rivals], observable), alpha)
    return found


def examples_of(point: Point) -> tuple[Any, ...]:
    """What decides the examples that a learner sees. Points that share it can be paired."""
    deciding = having(point.keys, "examples")
    unit = value_with(point.keys, "student_activation", "")
    for role, plain in (_PLAIN_TEACHER | {"teacher_activation": unit}).items():
        deciding |= {n: v for n, v in having(point.keys, role).items() if v != plain}
    # Here no teacher is modelled on the student.
    if not point.has_teacher or teachers_are_classes(point.keys):
        for role in ("students", "student_activation"):
            deciding = {n: v for n, v in deciding.items() if n not in having(point.keys, role)}
    named = {name for value in deciding.values() for name in words_in(str(value))}
    own = {n: v for n, v in point.keys.items() if n in point.roles.own_keys and n in named}
    return tuple(sorted((deciding | own).items()))


def _same_beliefs(a: Point, b: Point) -> bool:
    return all(b.keys.get(name, held) == held for name, held in having(a.keys, "belief").items())


def _comparisons(
    point: Point, rivals: list[Point], observable: str, alpha: float | None
) -> Iterator[Efficiency]:
    for rival in [None, *(r for r in rivals if r.counts.done and _same_beliefs(point, r))]:
        pair = [point] if rival is None else [point, rival]
        time = shared_time(pair, observable, alpha)
        if time is None:
            continue
        samples = samples_of(pair, observable, time)
        paired = paired_samples([sample.values for sample in samples])
        n = int(np.isfinite(paired[:, 0]).sum())
        if not n:
            continue
        draws = samples[0].widened(mean_draws([paired]))
        column = bound_column(observable, point.roles)
        reference = point.column(column)[time] if rival is None else draws[:, 1]
        with np.errstate(all="ignore"):
            ratio = reference / draws[:, 0]
        if np.isfinite(ratio[0]) and abs(draws[0, 0]) > rounding_floor(point, observable, time):
            found, reason = estimate(ratio, n), max(sample.obstacle for sample in samples)
            if reason:
                found = Estimate(found.value) if all(s.is_fair for s in samples) else UNKNOWN
            yield Efficiency(
                keys=point.keys,
                point=point.number,
                observable=observable,
                alpha=float(point.alpha[time]),
                reference=column if rival is None else str(rival.keys["learner"]),
                ratio=found,
                n=n,
                counts=sum((sample.counts for sample in samples), Counts()),
                reason=reason,
            )


def paired_samples(samples: list[Floats]) -> Floats:
    """A column for each learner, with NaN in the replicas that any of them lacks."""
    shortest = min(column.size for column in samples)
    paired = np.stack([column[:shortest] for column in samples], axis=1)
    paired[~np.isfinite(paired).all(axis=1)] = np.nan
    return paired
