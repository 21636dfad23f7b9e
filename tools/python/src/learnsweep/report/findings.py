"""Runs every analysis that the sweep allows."""

import dataclasses
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._types import Keys
from ..audit import Audit, audit_of
from ..committee import EscapeScaling, escape_scaling, is_committee
from ..comparison import Efficiency, efficiency
from ..curves import BestRate, PowerLaw, best_rates, power_laws
from ..point import Counts, Point, families, shared_time
from ..ranking import Ranking, rankings
from ..results import measures
from ..scaling import Extrapolation, SelfAveraging, extrapolate, self_averaging
from ..splitting import Split, splits
from ..statistics import moments
from ..stopping import StopScaling, StopTime, stop_scaling, stop_times
from .provenance import Provenance, as_text

_ORDER_PARAMETERS = ("eg", "q", "r")
TRAINING_ERROR = "eg_train"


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
    """`eg`, or `q` for a process without a learner."""
    return "eg" if "learner" in point.keys and "eg" in point.ds.variables else "q"


def analyse(members: Sequence[Point], audits: list[Audit] | None) -> Findings:
    held = members[0].ds.variables
    measured = measures(members[0].ds)
    learners = [point for point in members if main_observable(point) == "eg"]
    verdicts: list[SelfAveraging] = []
    limits: list[Extrapolation] = []
    # A table of data has one size and a finite supply of examples, so it has no asymptotics.
    for family in families([point for point in members if point.has_teacher], "N"):
        main = main_observable(family[0])
        for observable in (*_ORDER_PARAMETERS, *measured):
            if observable == main or (observable in held and _has(family, observable)):
                verdicts += self_averaging(family, observable)
                limits += extrapolate(family, observable)
    outcomes = [_outcome(point, main_observable(point)) for point in members]
    stops = stop_times(members)
    counts = sum((outcome.counts for outcome in outcomes), Counts())
    largest = {family[-1].size for family in families(learners, "N")}
    return Findings(
        counts=dataclasses.replace(counts, stopped=sum(found.stopped for found in stops)),
        self_averaging=verdicts,
        extrapolations=limits,
        splits=[split for point in members for split in splits([point], main_observable(point))],
        learning_curves=power_laws([p for p in learners if p.has_teacher and p.is_whole.all()]),
        best_rates=best_rates(learners),
        efficiency=[
            found
            for observable in ("fisher_error", "eg")
            if observable in held
            for found in efficiency(learners, observable)
        ],
        escape=escape_scaling([point for point in members if is_committee(point)]),
        points=outcomes,
        audits=audits,
        measures=[_outcome(p, name) for name in measured for p in members if _has([p], name)],
        training_errors=[
            _outcome(point, TRAINING_ERROR)
            for point in members
            if TRAINING_ERROR in held and _has([point], TRAINING_ERROR)
        ],
        rankings=rankings([p for p in learners if p.size in largest and not p.condition]),
        stop_times=stops,
        stop_scaling=stop_scaling(members),
    )


def _has(family: Sequence[Point], observable: str) -> bool:
    return any(point.counts.done and point.recorded(observable).any() for point in family)


def _text_of(point: Point, name: str) -> str:
    texts = point.ds.variables.get(name)
    return "" if texts is None else as_text(texts.values[point.position])


def _outcome(point: Point, observable: str) -> Outcome:
    message, note, origin = (
        _text_of(point, n) for n in ("message", "theory_note", "source_points")
    )
    outcome = Outcome(
        point.keys, point.number, point.counts, message, observable, theory_note=note, origin=origin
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


def to_json(findings: Findings, provenance: Provenance, figures: list[str]) -> str:
    document = {"provenance": _plain(provenance), **_plain(findings), "figures": figures}
    audits = findings.audits or []
    del document["audits"]
    for entry, finding in zip(document["self_averaging"], findings.self_averaging, strict=True):
        entry["audit"] = _plain(audit_of(finding.keys, audits))
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    """As JSON can hold it. It has no NaN or infinity, so those become null."""
    if dataclasses.is_dataclass(value):
        return {
            field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
