"""Networks: overlaps with the hidden units in order, and the escape from the plateau."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr
from scipy.optimize import linear_sum_assignment

from ._facts import omitted
from ._types import Floats, InputError, Keys, is_finished
from .estimates import Estimate, Finding
from .growth import Events, Growth, blurred, growth_of, quantile
from .keys import swept_keys
from .point import (
    BLOCK_VALUES,
    Counts,
    Point,
    Source,
    common_keys,
    families,
    points,
    require_history,
)
from .symmetry import Symmetry, symmetry_of, teacher_drifts
from .units import has_hidden_units, holds, unit_counts

#: A median is given only if the recordings place it to this share of itself.
_COARSEST = 0.25
#: The datasets that have a value, or a row, for each of the student's units.
BY_UNIT = ("Q", "R", "v", "v_class", "biases")
NO_Q = "it has no Q, which a network of over 64 units stores only with record: [Q]"


@dataclass(frozen=True, repr=False)
class Escape(Finding):
    """The median time of escape at one N, or None with a `reason`."""

    N: int
    escaped: int
    median: Estimate | None
    counts: Counts
    reason: str = ""


@dataclass(frozen=True, repr=False, kw_only=True)
class EscapeScaling(Growth):
    """The fit `median = intercept + slope · ln N`; None unless that law was tested and held.

    The report adds the `theory_slope` that the plateau's growth predicts, or why there is none.
    """

    keys: Keys
    sizes: list[Escape] = field(repr=False)
    intercept: Estimate | None = None
    slope: Estimate | None = None
    theory_slope: float | None = None
    theory_note: str = ""


def is_committee(point: Point) -> bool:
    """Whether it has units and a teacher, and the sweep omitted neither of their matrices."""
    return _has_units(point) and not _missing_matrices(point)


def _has_units(point: Point) -> bool:
    return point.has_teacher and all(unit_counts(point))


def _missing_matrices(point: Point) -> list[str]:
    """A file whose networks are all wide has no Q, and needs none."""
    return [n for n in "QR" if n not in point.ds.variables and n in ("R", *omitted(point.ds))]


def _require_matrices(members: Sequence[Point]) -> None:
    for point in filter(_has_units, members):
        for name in _missing_matrices(point):
            require_history(point.ds, name)


def one_committee(source: Source) -> Point:
    members = points(source)
    _require_matrices(members[:1])
    if len(members) == 1 and not members[0].has_teacher:
        raise InputError("this needs a teacher to put the units in order, and data have none")
    if len(members) != 1 or not is_committee(members[0]):
        swept = ", ".join(swept_keys([point.keys for point in members]))
        by = f" by {swept}" if swept else ""
        raise InputError(f"this takes one committee point: choose it{by} with select")
    return members[0]


def sorted_overlaps(source: Source, replicas: int | None = None) -> xr.Dataset:
    """One point's `Q`, `R`, output weights and biases, with the units in the teacher's order.

    The units are matched so that the sum of their overlaps is largest at the run's last time, and
    spare ones follow by falling length. A sign is changed to make an overlap positive only where
    that is a symmetry; the attribute `signs_aligned` says whether any was. Order and signs hold for
    the whole history. The theory is sorted likewise. `replicas` limits how many are loaded.

    What the point did not store is left out. Vectors that each belong to a class stay as they are.
    Without `Q`, a spare unit's length is that along the teachers. No sign is changed if the file
    lacks the point's symmetries, or if one of its formulas is not finite everywhere.
    """
    return in_teachers_order(one_committee(source), BY_UNIT, replicas)


def in_teachers_order(point: Point, wanted: Sequence[str], replicas: int | None) -> xr.Dataset:
    """As `sorted_overlaps`. Without `Q`, a unit's length is that along the teachers."""
    students, teachers = unit_counts(point)
    is_empty = not point.counts.finished
    held = [n for n in wanted if n == "R" or holds(point, n) or (n == "Q" and is_empty)]
    names = [n for n in (*held, *(f"theory_{n}" for n in held), "status") if n in point.ds]
    chosen = {"point": point.position, "replica": slice(replicas)}
    chosen |= dict.fromkeys(("unit", "unit_2"), slice(students))
    chosen |= dict.fromkeys(("teacher_unit", "class"), slice(teachers))
    ds = point.ds[names].isel(chosen, missing_dims="ignore").compute().copy(deep=True)
    if not has_hidden_units(point.keys):
        return ds.assign_attrs(signs_aligned=0)

    runs = {name: ds[name].values for name in held if name in ds}
    histories = [{name: runs[name][run] for name in runs} for run in range(ds.sizes["replica"])]
    if "theory_R" in ds:
        histories.append({n: ds[f"theory_{n}"].values for n in held if f"theory_{n}" in ds})
    symmetry = symmetry_of(point)
    # An odd unit takes its v along, which must not turn one common v into two.
    weights = runs.get("v_class", runs.get("v", np.ones(1)))
    weights = weights[np.isfinite(weights)]
    turnable = symmetry.parity > 0 or (symmetry.parity < 0 and bool((weights != weights[:1]).any()))
    turned = [_align(history, symmetry, turnable) for history in histories]
    return ds.assign_attrs(signs_aligned=int(any(turned)))


def _align(history: dict[str, Floats], symmetry: Symmetry, turnable: bool) -> bool:
    """Sorts one history in place, and tells whether it changed a sign."""
    r = history["R"]
    v = history.get("v_class", history.get("v", np.ones(r.shape[:2])))
    known = np.isfinite(r).all(axis=(1, 2)) & np.isfinite(v).all(axis=tuple(range(1, v.ndim)))
    if not known.any():
        return False
    last = np.flatnonzero(known)[-1]
    if "v_class" in history:
        # What a unit adds to all the classes alike changes no answer.
        pull = v[last] - v[last].mean(axis=1, keepdims=True)
        pull = pull if pull.any() else np.ones_like(pull)
        weights = np.linalg.norm(pull, axis=1)
        merit = np.abs(r[last] * pull) if symmetry.parity > 0 else r[last] * pull
    else:
        weights = np.abs(v[last]) if v[last].any() else np.ones(v.shape[1])
        merit = symmetry.progress(r[last], v[last]) * weights[:, None]
    teachers, matched = linear_sum_assignment(merit.T, maximize=True)
    lengths = np.diagonal(history["Q"][last]) if "Q" in history else (r[last] ** 2).sum(axis=1)
    by_length = np.argsort(-lengths * weights**2, kind="stable")
    order = np.concatenate([matched, by_length[~np.isin(by_length, matched)]])
    for name, values in history.items():
        values[:] = values[:, order][:, :, order] if name == "Q" else values[:, order]

    along = symmetry.coordinates(r[last])
    partners = np.abs(along).argmax(axis=1)
    partners[: teachers.size] = teachers
    signs = np.where(along[np.arange(order.size), partners] < 0, -1.0, 1.0)
    if not turnable:
        signs = np.where(symmetry.mirrored[teachers], signs[: teachers.size], 1)
        r[..., teachers] *= signs
        return bool((signs < 0).any())
    for name, values in history.items():
        if name == "Q":
            values *= np.outer(signs, signs)
        elif name in ("R", "biases") or symmetry.parity < 0:
            values *= signs if values.ndim == 2 else signs[:, None]
    return bool((signs < 0).any())


def specialisation(q: Floats, r: Floats, v: Floats | None = None) -> Floats:
    """Near 0 on the plateau, and 1 once each student unit follows one teacher unit.

    It is the gap between a unit's two largest cosines with the teachers, averaged over the units
    with v² Q as weights. A negative or missing cosine counts as 0. `r` is for orthonormal
    teachers, and the matrices are the last two axes.
    """
    lengths = np.diagonal(q, axis1=-2, axis2=-1)
    ordered = np.sort(np.maximum(r, 0), axis=-1)
    gaps = ordered[..., -1] - (ordered[..., -2] if r.shape[-1] > 1 else 0)
    with np.errstate(all="ignore"):
        weights = 1 if v is None else v * v
        total = (weights * lengths).sum(axis=-1)
        result: Floats = (weights * gaps * np.sqrt(lengths)).sum(axis=-1) / total
    return result


def escape_times(source: Source, threshold: float = 0.5) -> Floats:
    """For each run of one point, the alpha from which its specialisation exceeds the threshold.

    It is infinite for a run that diverged or had not escaped by its end; NaN if unfinished.
    Raises InputError, with the reason, if the point has no time of escape.
    """
    times: Floats = _escapes(one_committee(source), threshold)[0]
    return times


def _escapes(point: Point, threshold: float) -> Floats:
    """Three rows: each run's time, and the earliest and the latest that its recordings allow."""
    if obstacle := _obstacle(point):
        raise InputError(f"this point has no time of escape: {obstacle}")
    symmetry = symmetry_of(point)
    times = np.full((3, point.status.size), np.nan)
    recorded = point.recorded("q")
    if recorded.any():
        for rows, q, r, v in _overlap_blocks(point):
            level = specialisation(q, symmetry.progress(r, v), v)[:, recorded]
            # Of joined files, only some may have recorded a wide network's Q.
            lacks_q = np.isnan(q[..., 0, 0]).all(axis=1) & np.isfinite(r[..., 0, 0]).any(axis=1)
            crossings = _last_crossing(point.alpha[recorded], level, threshold)
            times[:, rows] = np.where(lacks_q, np.nan, crossings)
    return np.where(is_finished(point.status), times, np.nan)


def _obstacle(point: Point) -> str:
    if not point.is_whole.all():
        return "its runs were stopped by until, so use stop_times"
    lacks_q = point.counts.finished and "Q" not in omitted(point.ds) and not holds(point, "Q")
    return symmetry_of(point).obstacle or (NO_Q if lacks_q else "")


def _overlap_blocks(point: Point) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
    k, m = unit_counts(point)
    q, r = (point.ds.variables[name][point.position] for name in "QR")
    v = point.ds.variables["v"][point.position] if holds(point, "v") else None
    count = max(1, BLOCK_VALUES // (point.alpha.size * k * (k + 2 * m)))
    for start in range(0, point.status.size, count):
        rows = slice(start, start + count)
        if is_finished(point.status[rows]).any():
            weights = np.ones(k) if v is None else v[rows, :, :k].values
            yield rows, q[rows, :, :k, :k].values, r[rows, :, :k, :m].values, weights


def _last_crossing(alpha: Floats, level: Floats, threshold: float) -> Floats:
    below = ~(level > threshold)
    before = alpha.size - 1 - below[:, ::-1].argmax(axis=1)
    after = np.minimum(before + 1, alpha.size - 1)
    runs = np.arange(len(level))
    with np.errstate(all="ignore"):
        jump = np.nan_to_num(level[runs, after] - level[runs, before], nan=1)
        part = np.nan_to_num((threshold - level[runs, before]) / jump, nan=1)
    # The more of its rise lies between two recordings, the less a straight line says of it.
    doubt = np.outer([0, -1, 1], np.minimum(1, 2 * jump**2))
    crossings = alpha[before] + (part + doubt).clip(0, 1) * (alpha[after] - alpha[before])
    return np.select([below[:, -1], ~below.any(axis=1)], [np.inf, alpha[0]], crossings)


def _escape(point: Point, threshold: float) -> tuple[Escape, Events]:
    times, earliest, latest = _escapes(point, threshold)
    median, reason = quantile(times, 0.5), "Too few runs escaped: run for longer."
    if teacher_drifts(point.keys):
        reason += " A teacher that drifts too fast holds them on the plateau for ever."
    if median:
        early, late = median.value - np.nanmedian(earliest), np.nanmedian(latest) - median.value
        median, reason = blurred(median, float(early), float(late)), ""
        # Runs that had escaped by the first recording may have done so at any earlier time.
        if max(early, late) > _COARSEST * median.value or 0 < point.alpha[0] == median.value:
            median, reason = None, "The recordings are too far apart: record more often."
    escaped, end = int(np.isfinite(times).sum()), point.alpha[point.recorded("q")].max(initial=0)
    events = Events(point.size, point.counts.finished, escaped, end, median)
    return Escape(point.size, escaped, median, point.counts, reason), events


def escape_scaling(source: Source, threshold: float = 0.5) -> list[EscapeScaling]:
    """The median time of escape against N, for each family of networks that has one.

    Fluctuations of order 1/√N start the escape, so from a random start it grows as ln N. The
    median stays right while some runs are still on the plateau, which a mean would not.
    """
    members = [p for p in points(source) if _has_units(p) and not _obstacle(p)]
    _require_matrices(members)
    found = []
    for family in families([point for point in members if point.counts.finished], "N"):
        sizes, events = zip(*(_escape(point, threshold) for point in family), strict=True)
        keys = common_keys(family, "N")
        law = EscapeScaling(**vars(growth_of(events)), keys=keys, sizes=[*sizes])
        if (line := law.logarithmic) and np.isfinite(line.growth.value):
            law = replace(law, intercept=line.coefficient, slope=line.growth)
        reasons = dict.fromkeys(each.reason for each in (law, *sizes) if each.reason)
        found.append(replace(law, reason=" ".join(reasons)))
    return found
