"""Runs every analysis that the sweep allows."""

import dataclasses
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._types import Keys
from ..audit import Audit, audit_of
from ..committee import EscapeScaling, escape_scaling, is_committee
from ..comparison import Efficiency, by_examples, efficiency
from ..curves import BestRate, PowerLaw, best_rate, power_laws
from ..point import Counts, Point, families, shared_time
from ..ranking import Ranking, rankings
from ..results import measures
from ..roles import FileKeys, used_with
from ..scaling import Extrapolation, SelfAveraging, scaling_of
from ..splitting import Split, splits
from ..statistics import moments
from ..stopping import StopScaling, StopTime, stop_scaling, stop_times
from .provenance import Provenance, as_text
from .workers import Workers

_ORDER_PARAMETERS = ("eg_sign", "eg", "q", "r")
TRAINING_ERROR = "eg_train"
ERROR_RATE = "eg_sign"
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
    measures: list[Outcome] = dataclasses.field(default_factory=list)
    training_errors: list[Outcome] = dataclasses.field(default_factory=list)
    rankings: list[Ranking] = dataclasses.field(default_factory=list)
    stop_times: list[StopTime] = dataclasses.field(default_factory=list)
    stop_scaling: list[StopScaling] = dataclasses.field(default_factory=list)


def main_observable(point: Point) -> str:
    """`eg`; but `eg_sign` for a classifier that has it, `eg_train` where no examples are kept for
    a test, and `q` without a learner."""
    if ERROR_RATE in point.ds.variables and _has_from_the_start(point, ERROR_RATE):
        return ERROR_RATE
    if point.keys.get("test_share") == 0 and TRAINING_ERROR in point.ds.variables:
        return TRAINING_ERROR
    return "eg" if "learner" in point.keys and "eg" in point.ds.variables else "q"


def shared_observable(group: Sequence[Point]) -> str:
    """The main observable by which these points can be compared."""
    names = {main_observable(point) for point in group if point.counts.done}
    if len(names) > 1 and ERROR_RATE in names:
        return "eg"
    return names.pop() if len(names) == 1 else main_observable(group[0])


def analyse(
    members: Sequence[Point], audits: list[Audit] | None, workers: Workers | None = None
) -> Findings:
    tasks = [
        partial(_perform, analysis, batch)
        for analysis, groups in _plan(members)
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


def _plan(members: Sequence[Point]) -> Iterator[tuple[_Analysis, Sequence[Sequence[Point]]]]:
    """Each analysis, with the groups of points that it can take one at a time."""
    learners = [point for point in members if main_observable(point) != "q"]
    by_size = families(members, "N")
    yield _of_points, [members[at : at + _BATCH] for at in range(0, len(members), _BATCH)]
    yield _of_sizes, by_size
    for rate in used_with((point.keys for point in learners), "rate"):
        rated = [point for point in learners if rate in point.keys]
        yield partial(_of_rates, rate), families(rated, rate)
    largest = {family[-1].size for family in by_size}
    yield partial(_of_rivals, largest), by_examples(learners)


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


def _of_points(members: Sequence[Point]) -> Iterator[_Part]:
    held, measured = members[0].ds.variables, measures(members[0].ds)
    curves: dict[str, list[Point]] = {"eg": [], ERROR_RATE: []}
    for point in members:
        main = main_observable(point)
        yield "points", [_outcome(point, main)]
        yield "splits", splits([point], main)
        yield "measures", [_outcome(point, name) for name in measured if _has([point], name)]
        if TRAINING_ERROR in held and _has([point], TRAINING_ERROR):
            yield "training_errors", [_outcome(point, TRAINING_ERROR)]
        # A table of data has one size and a finite supply of examples, so it has no asymptotics.
        if main in curves and point.has_teacher and point.is_whole.all():
            curves[main].append(point)
    for observable, chosen in curves.items():
        yield "learning_curves", power_laws(chosen, observable) if chosen else []
    yield "stop_times", stop_times(members)


def _of_sizes(family: Sequence[Point]) -> Iterator[_Part]:
    yield "stop_scaling", stop_scaling(family)
    if not family[0].has_teacher:
        return
    ds, main = family[0].ds, shared_observable(family)
    for observable in (*_ORDER_PARAMETERS, *measures(ds)):
        if observable == main or (observable in ds.variables and _has(family, observable)):
            verdict, limit = scaling_of(family, observable)
            yield "self_averaging", [verdict]
            yield "extrapolations", [limit] if limit else []
    yield "escape", escape_scaling([point for point in family if is_committee(point)])


def _of_rates(rate: str, family: Sequence[Point]) -> Iterator[_Part]:
    if best := best_rate(family, rate, shared_observable(family)):
        yield "best_rates", [best]


def _of_rivals(ranked_sizes: set[int], group: Sequence[Point]) -> Iterator[_Part]:
    for observable in ("fisher_error", "eg"):
        if observable in group[0].ds.variables:
            yield "efficiency", efficiency(group, observable)
    if group[0].size in ranked_sizes:
        unstopped = [point for point in group if not point.condition]
        yield "rankings", rankings(unstopped, shared_observable(group))


def _has(family: Sequence[Point], observable: str) -> bool:
    return any(point.counts.done and point.recorded(observable).any() for point in family)


def _has_from_the_start(point: Point, observable: str) -> bool:
    """In every run that is done. Those of an earlier release may lack it."""
    if not _has([point], observable):
        return False
    first = point.samples(observable, 0)
    return not (np.isnan(first) & np.isfinite(point.samples("q", 0))).any()


def _text_of(point: Point, name: str) -> str:
    texts = point.ds.variables.get(name)
    return "" if texts is None else as_text(texts.values[point.position])


def _outcome(point: Point, observable: str) -> Outcome:
    message, note, origin = (
        _text_of(point, n) for n in ("message", "theory_note", "source_points")
    )
    outcome = Outcome(
        *(point.keys, point.number, point.counts, message, observable),
        theory_note=note,
        origin=origin,
        fault=point.fault,
    )
    time = shared_time([point], observable, None)
    if time is None and not point.is_whole.all():
        return outcome
    if time is None:
        return dataclasses.replace(outcome, counts=point.counts_given(np.empty(0)))
    samples = point.samples(observable, time)
    stats = moments(samples)
    return dataclasses.replace(
        outcome,
        counts=point.counts_given(samples),
        alpha=float(point.alpha[time]),
        n=int(stats["n"]),
        mean=float(stats["mean"]),
        sem=float(stats["sem"]),
        theory=float(point.column(f"theory_{observable}")[time]),
    )


def json_pieces(findings: Findings, provenance: Provenance, figures: list[str]) -> Iterator[str]:
    """With one finding to a line. Each is converted in its turn, which saves much memory."""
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
