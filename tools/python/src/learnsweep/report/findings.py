"""Runs every analysis that the sweep allows."""

import dataclasses
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._facts import measures, value_at
from .._types import Keys
from ..agreement import Agreement, agreement
from ..audit import Audit, audit_of
from ..committee import EscapeScaling, escape_scaling, is_committee
from ..comparison import Efficiency, efficiency, examples_of
from ..curves import PowerLaw, power_laws
from ..keys import grouped
from ..observables import TRAINING_ERROR, any_has, main_observable, shared_observable
from ..point import STOP, Counts, Point, families, shared_time
from ..ranking import Ranking, rankings
from ..rates import BestRate, best_rate
from ..roles import FileKeys, used_with
from ..sample import samples_of
from ..scaling import Extrapolation, SelfAveraging, scaling_of
from ..splitting import Split, splits
from ..stopping import StopScaling, StopTime, stop_scaling, stop_times
from .plateaus import with_theory_slope
from .provenance import Provenance, as_text
from .workers import Workers

_ORDER_PARAMETERS = ("eg_sign", "eg", "q", "r")
#: A worker takes about so many points at once.
_BATCH = 32
_INFINITIES = frozenset((math.inf, -math.inf))

#: The name of a field of `Findings`, and entries for it.
_Part = tuple[str, Sequence[Any]]
_Analysis = Callable[[Sequence[Point]], Iterator[_Part]]


@dataclass(frozen=True)
class Outcome:
    """A point at its last recorded time, or the last before any of its runs stopped."""

    keys: Keys
    point: int
    counts: Counts
    message: str
    observable: str
    alpha: float | None = None
    n: int = 0
    mean: float = math.nan
    sem: float = math.nan
    theory: float = math.nan
    theory_note: str = ""
    #: Of joined files, those that have the point, and its number in each.
    origin: str = ""
    #: What an earlier release got wrong in it.
    fault: str = ""
    #: Why the mean or its error is missing.
    reason: str = ""


@dataclass(frozen=True)
class Findings:
    counts: Counts
    self_averaging: list[SelfAveraging]
    extrapolations: list[Extrapolation]
    splits: list[Split]
    learning_curves: list[PowerLaw]
    best_rates: list[BestRate]
    efficiency: list[Efficiency]
    escape: list[EscapeScaling]
    points: list[Outcome]
    audits: list[Audit] | None
    measures: list[Outcome]
    training_errors: list[Outcome]
    rankings: list[Ranking]
    stop_times: list[StopTime]
    stop_scaling: list[StopScaling]
    agreement: list[Agreement]


def analyse(
    members: Sequence[Point],
    audits: list[Audit] | None,
    workers: Workers | None = None,
    observable: str | None = None,
) -> Findings:
    """`observable` governs the findings of the points that have it."""
    tasks = [
        partial(_perform, analysis, batch)
        for analysis, groups in _plan(members, None if observable == STOP else observable)
        for batch in _batches(groups)
    ]
    fields = [f.name for f in dataclasses.fields(Findings) if f.name not in ("counts", "audits")]
    found: dict[str, list[Any]] = {name: [] for name in fields}
    for parts in (workers or Workers()).run("analysing", tasks):
        for name, part in parts:
            found[name] += part
    order = {name: place for place, name in enumerate(measures(members[0].ds))}
    found["measures"].sort(key=lambda outcome: order[outcome.observable])
    counts = sum((outcome.counts for outcome in found["points"]), Counts())
    stopped = sum(each.stopped for each in found["stop_times"])
    return Findings(dataclasses.replace(counts, stopped=stopped), audits=audits, **found)


def _plan(
    members: Sequence[Point], wish: str | None
) -> Iterator[tuple[_Analysis, Sequence[Sequence[Point]]]]:
    """Each analysis, with the groups of points that it can take one at a time."""
    learners = [point for point in members if "learner" in point.keys]
    by_size = families(members, "N")
    yield partial(_of_point, wish), [[point] for point in members]
    yield partial(_of_sizes, wish), by_size
    for rate in used_with((point.keys for point in learners), "rate"):
        rated = [point for point in learners if rate in point.keys and not point.condition]
        yield partial(_of_rates, wish, rate), families(rated, rate)
    largest = {family[-1].size for family in by_size}
    yield partial(_of_rivals, wish, largest), [*grouped(learners, examples_of).values()]


def _batches(groups: Sequence[Sequence[Point]]) -> Iterator[list[Sequence[Point]]]:
    batch: list[Sequence[Point]] = []
    for group in groups:
        batch.append(group)
        if sum(map(len, batch)) >= _BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


def _perform(analysis: _Analysis, batch: Sequence[Sequence[Point]]) -> list[_Part]:
    return [part for group in batch for part in analysis(group)]


def _of_point(wish: str | None, members: Sequence[Point]) -> Iterator[_Part]:
    (point,) = members
    main = main_observable(point, wish)
    yield "points", [_outcome(point, main)]
    yield "splits", splits(members, main)
    yield "measures", [_outcome(point, n) for n in measures(point.ds) if any_has(members, n)]
    if any_has(members, TRAINING_ERROR):
        yield "training_errors", [_outcome(point, TRAINING_ERROR)]
    # A table of data has one size and a finite supply of examples, so it has no asymptotics.
    if (main != "q" or wish == "q") and point.has_teacher and point.is_whole.all():
        yield "learning_curves", power_laws(members, main)
    yield "stop_times", stop_times(members)


def _of_sizes(wish: str | None, family: Sequence[Point]) -> Iterator[_Part]:
    yield "stop_scaling", stop_scaling(family)
    if not family[0].has_teacher:
        return
    main = shared_observable(family, wish)
    for observable in dict.fromkeys((main, *_ORDER_PARAMETERS, *measures(family[0].ds))):
        if observable == main or any_has(family, observable):
            verdict, limit = scaling_of(family, observable)
            yield "self_averaging", [verdict]
            yield "extrapolations", [limit] if limit else []
    if found := agreement(family[-1], main):  # the theory should hold best at the largest N
        yield "agreement", [found]
    escapes = escape_scaling([point for point in family if is_committee(point)])
    yield "escape", [with_theory_slope(escape, family) for escape in escapes]


def _of_rates(wish: str | None, rate: str, family: Sequence[Point]) -> Iterator[_Part]:
    if best := best_rate(family, rate, shared_observable(family, wish)):
        yield "best_rates", [best]


def _of_rivals(wish: str | None, ranked_sizes: set[int], group: Sequence[Point]) -> Iterator[_Part]:
    for observable in ("fisher_error", "eg"):
        if observable in group[0].ds.variables:
            yield "efficiency", efficiency(group, observable)
    if group[0].size in ranked_sizes:
        unstopped = [point for point in group if not point.condition]
        yield "rankings", rankings(unstopped, shared_observable(group, wish))


def _outcome(point: Point, observable: str) -> Outcome:
    texts = ("message", "theory_note", "source_points")
    message, note, origin = (as_text(value_at(point.ds, n, point.position, "")) for n in texts)
    outcome = Outcome(
        *(point.keys, point.number, point.counts, message, observable),
        theory_note=note,
        origin=origin,
        fault=point.fault,
    )
    time = shared_time([point], observable, None)
    if time is None:
        counts = point.counts_given(np.empty(0)) if point.is_whole.all() else point.counts
        return dataclasses.replace(outcome, counts=counts)
    (sample,) = samples_of([point], observable, time)
    mean = sample.mean()
    return dataclasses.replace(
        outcome,
        counts=sample.counts,
        alpha=float(point.alpha[time]),
        n=sample.n,
        mean=mean.value,
        sem=mean.error,
        reason=sample.obstacle,
        theory=float(point.column(f"theory_{observable}")[time]),
    )


def json_pieces(findings: Findings, provenance: Provenance, figures: list[str]) -> Iterator[str]:
    """With one finding to a line. Each is converted in its turn, which saves much memory.

    An entry has the fields of its class, so an estimate is `{value, error, interval}`. Those of
    `self_averaging` also have the `audit`.
    """
    document = {"provenance": provenance, **vars(findings), "figures": figures}
    del document["audits"]
    encode = json.JSONEncoder(allow_nan=False).encode

    def line(finding: Any) -> str:
        entry = _plain(finding)
        if isinstance(finding, SelfAveraging):
            entry["audit"] = _plain(audit_of(finding.keys, findings.audits or []))
        return encode(entry)

    for place, (name, value) in enumerate(document.items()):
        yield (",\n" if place else "{\n") + f' "{name}": '
        if isinstance(value, list) and value:
            for index, finding in enumerate(value):
                yield (",\n  " if index else "[\n  ") + line(finding)
            yield "\n ]"
        else:
            yield line(value)
    yield "\n}\n"


def _plain(value: Any) -> Any:
    """As JSON can hold it. It has no NaN or infinity, so those become null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, (str, int)) or value is None:
        return value
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, FileKeys) and _INFINITIES.isdisjoint(value.values()):
        return value
    fields = value if isinstance(value, dict) else vars(value)
    return {name: _plain(item) for name, item in fields.items()}
