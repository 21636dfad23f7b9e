"""Chooses the report's figures by what was swept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from .. import plot
from .._types import Keys
from ..committee import has_output_weights, is_committee
from ..comparison import is_bayesian_or_offline
from ..keys import find_key, swept_keys
from ..observables import ERROR_RATE, TRAINING_ERROR, main_observable, shared_observable
from ..plot import View
from ..plot.frame import Frame
from ..plot.rates import noise_keys
from ..point import STOP, Point, common_keys, families, points_with, require_history, shared_time
from ..results import measures
from ..roles import used_with
from ..scales import ran_away
from ..scaling import SelfAveraging
from ..spellings import as_written
from ..stopping import stopping_points
from .figures import Kind
from .findings import Findings
from .panels import MOST_SERIES, into_panels, spread

_MOST_KEYS = 3
#: A key with fewer values gets no figure of its own, unless the user asks.
_FEWEST_VALUES = 3


@dataclass(frozen=True)
class Wishes:
    """What the user asked of the figures. Of `axes`, the scales and limits serve one kind."""

    observable: str | None
    against: str | None
    axes: View

    @classmethod
    def checked(
        cls, members: Sequence[Point], observable: str | None, against: str | None, view: View
    ) -> "Wishes":
        Frame(**view)
        if observable == STOP:
            require_history(members[0].ds, STOP)
        elif observable is not None:
            points_with(members, observable)
        if against is not None:
            against = find_key([point.keys for point in members], against)
        return cls(observable, against, view)


class _Series(NamedTuple):
    keys: Keys
    members: list[Point]


def choose_kinds(members: Sequence[Point], findings: Findings, wishes: Wishes) -> list[Kind]:
    started = [point for point in members if point.counts.finished]
    extras = {
        f"measure-{name}": (name, f"Ensemble means of {name} = {formula}.")
        for name, formula in measures(members[0].ds).items()
    }
    if TRAINING_ERROR in members[0].ds:
        extras["training-error"] = (TRAINING_ERROR, "The mean error on the training examples.")
    return [
        *_stopping(started, findings),
        _learning_curves(started, findings, wishes),
        *(_extra(started, name, *entry) for name, entry in extras.items()),
        _differences(members, findings),
        *(_against(started, key, wishes) for key in _keys_to_draw(started, wishes)),
        _variance(findings),
        _histograms(members, findings),
        _rate_maps(members),
        _efficiency(members, findings, "fisher_error"),
        _efficiency(members, findings, "eg"),
        *_units(started),
        _escape(findings),
    ]


def _largest_sizes(members: Sequence[Point]) -> list[Point]:
    """Each family's largest N, unless the sweep is small enough to show all."""
    by_size = families(members, "N")
    if len(by_size) == 1 or len(members) <= 6:
        return list(members)
    return [family[-1] for family in by_size]


def _having(members: Sequence[Point], observable: str) -> list[Point]:
    return [point for point in members if point.recorded(observable).any()]


def _learning_curves(started: Sequence[Point], findings: Findings, wishes: Wishes) -> Kind:
    def draw(group: Sequence[Point], **look: Any) -> Axes:
        shown = observable or shared_observable(group)
        view: dict[str, Any] = {**({} if wishes.against else wishes.axes), **look}
        return plot.learning_curves(group, shown, best=best if shown == "eg" else (), **view)

    def wanted(point: Point) -> bool:
        return point.number in best or point.number in winners

    observable = None if wishes.observable == STOP else wishes.observable
    best = {found.point for found in findings.best_rates if not found.tied_rates}
    winners = {ranking.ranks[0].point for ranking in findings.rankings}
    started = _having(started, observable) if observable else started
    chosen = _largest_sizes(started)
    caption = "Ensemble means."
    thinned = len(chosen) < len(started)
    if thinned:
        caption += " Each curve is that of the largest N."
    panels = into_panels(chosen, "N" if thinned else None, wanted)
    return Kind("learning-curves", caption, draw, panels, len(chosen), 12, wanted=wanted)


def _extra(started: Sequence[Point], name: str, observable: str, caption: str) -> Kind:
    having = _having([point for point in started if point.counts.done], observable)
    chosen = _largest_sizes(having)
    panels = into_panels(chosen, ignoring="N" if len(chosen) < len(having) else None)
    draw = partial(plot.learning_curves, observable=observable)
    return Kind(name, caption, draw, panels, len(chosen))


def _keys_to_draw(started: Sequence[Point], wishes: Wishes) -> list[str]:
    if wishes.against or not started:
        return [wishes.against] if wishes.against else []
    table, roles = as_written([point.keys for point in started]), started[0].roles
    keys = [
        name
        for name in swept_keys(table)
        if name != "N"
        and len({row[name] for row in table if name in row}) >= _FEWEST_VALUES
        and not any(isinstance(point.keys.get(name), str) for point in started)
    ]
    return sorted(keys, key=lambda name: name not in roles.own_keys)[:_MOST_KEYS]


def _against(started: Sequence[Point], key: str, wishes: Wishes) -> Kind:
    def result(point: Point) -> str:
        return wishes.observable or (STOP if point.condition else main_observable(point))

    def is_drawable(members: Sequence[Point]) -> bool:
        if result(members[0]) == STOP:
            return bool(stopping_points(members))
        done = [point for point in members if point.counts.done]
        return bool(done) and shared_time(done, result(members[0]), None) is not None

    def flattened(group: Sequence[_Series]) -> list[Point]:
        return list(dict.fromkeys(point for each in group for point in each.members))

    def draw(group: Sequence[_Series], **look: Any) -> Axes:
        view: dict[str, Any] = {**(wishes.axes if wishes.against else {}), **look}
        return plot.against(flattened(group), key, result(group[0].members[0]), **view)

    users = [point for point in started if key in point.keys]
    fewest = 1 if wishes.against else _FEWEST_VALUES
    found = [f for f in families(users, key) if len(f) >= fewest and is_drawable(f)]
    caption = f"The result against {key}, at the last time that a panel's points share."
    if found and all(result(family[0]) == STOP for family in found):
        caption = f"The median time at which the runs stopped, against {key}."
    if len(found) > MOST_SERIES and key != "N":
        largest = {family[-1] for family in families(users, "N")}
        if len(fewer := [f for f in found if largest.issuperset(f)]) not in (0, len(found)):
            found, caption = fewer, f"{caption} Each series is that of the largest N."
    series = [_Series(common_keys(family, key), family) for family in found]
    panels = [
        panel
        for stops in (True, False)
        for panel in into_panels([s for s in series if (result(s.members[0]) == STOP) == stops])
        if is_drawable(flattened(panel))
    ]
    on_theory = "Lines and dashes are the theory for N → ∞, solved only at the swept values."
    most = 12 if wishes.against else 4
    return Kind(f"against-{key}", caption, draw, panels, len(series), most, on_theory)


def _stopping(started: Sequence[Point], findings: Findings) -> list[Kind]:
    stopping = stopping_points(started)
    scaled = [finding for finding in findings.stop_scaling if len(finding.sizes) > 1]
    return [
        Kind(
            "stop-times",
            "The share of the runs that had met their condition by each time.",
            plot.stop_times,
            into_panels(stopping),
            len(stopping),
        ),
        Kind(
            "stop-scaling",
            "The median time at which the runs stopped, with two standard errors.",
            plot.stop_scaling,
            into_panels(scaled),
            len(scaled),
        ),
    ]


def _differences(members: Sequence[Point], findings: Findings) -> Kind:
    """The leading learners, against the best off-line one or else the best of all."""

    def draw(group: Sequence[Point], **look: Any) -> Axes:
        reference = next((p for p in group if p.is_offline), group[0])
        # In the file's order, so that the learners keep the colours of their learning curves.
        return plot.differences(sorted(group, key=lambda p: p.number), reference=reference, **look)

    numbered = {point.number: point for point in members}
    contests = [
        [numbered[rank.point] for rank in ranking.ranks]
        for ranking in findings.rankings
        if len(ranking.ranks) > 1 and not numbered[ranking.ranks[0].point].has_teacher
    ]
    groups = []
    for contest in contests:
        leaders = {point.keys["learner"]: point for point in reversed(contest)}.values()
        group = sorted(contest, key=lambda point: point not in leaders)[:MOST_SERIES]
        groups.append(sorted(group, key=contest.index))
    caption = (
        "Each learner's test error less the reference's on the same split, averaged over the "
        "splits. Below zero, the learner is the better one."
    )
    return Kind("differences", caption, draw, groups, sum(map(len, contests)))


def _variance(findings: Findings) -> Kind:
    leading: dict[str, SelfAveraging] = {}
    for finding in findings.self_averaging:  # each family's main observable comes first
        leading.setdefault(repr(finding.keys), finding)
    scaled = [f for f in leading.values() if sum(size.fluctuates for size in f.sizes) > 1]
    caption = "The variance over the runs, with its standard error."
    return Kind("variance", caption, plot.variance_scaling, into_panels(scaled), len(scaled))


def _histograms(members: Sequence[Point], findings: Findings) -> Kind:
    def draw(group: Sequence[Point], **look: Any) -> Axes:
        return plot.histogram(
            group, shared_observable(group), min(times[p.number] for p in group), **look
        )

    times = {split.point: split.alpha for split in findings.splits}
    split = [point for point in members if point.number in times]
    groups = [spread(family, 3) for family in families(split, "N")]
    caption = "Points whose runs fall into two groups, so that the mean describes neither."
    return Kind("histograms", caption, draw, groups, len(split))


def _rate_maps(members: Sequence[Point]) -> Kind:
    learners = [point for point in members if main_observable(point) in ("eg", ERROR_RATE)]
    maps: list[list[Point]] = []
    rate = against = ""
    for rate in used_with((point.keys for point in learners), "rate"):
        rated = [point for point in learners if rate in point.keys]
        swept = swept_keys([point.keys for point in rated])
        against = next((key for key in noise_keys(rated[0].roles) if key in swept), "")
        maps = [
            family
            for family in families([p for p in rated if against in p.keys], against, rate)
            if all(len({point.keys[key] for point in family}) > 1 for key in (against, rate))
            and any(point.counts.done for point in family)
            and shared_time(family, shared_observable(family), None) is not None
        ]
        if maps:
            break
    largest = {p.number for p in _largest_sizes([family[0] for family in maps])}
    maps = [family for family in maps if family[0].number in largest] if len(maps) > 2 else maps
    caption = "The mean error at the last time that all cells share."
    if any(
        p.counts.diverged or not p.counts.done or ran_away(p, "eg", -1) for m in maps for p in m
    ):
        caption += " Grey cells have no stable mean."

    def draw(group: Sequence[Point], **look: Any) -> Axes:
        return plot.rate_map(group, shared_observable(group), against=against, rate=rate, **look)

    return Kind("rate-map", caption, draw, maps, sum(map(len, maps)))


def _efficiency(members: Sequence[Point], findings: Findings, observable: str) -> Kind:
    bounded = {
        found.point
        for found in findings.efficiency
        if found.observable == observable and found.reference.startswith("theory_")
    }
    chosen = [point for point in members if point.number in bounded]
    if observable == "eg":
        chosen = [point for point in chosen if is_bayesian_or_offline(point)]
        name = "efficiency-eg"
        caption = "The best off-line error for N → ∞, over each learner's mean error."
    else:
        name = "efficiency"
        caption = (
            "The asymptote of the Fisher error, over each learner's mean. For a realizable rule "
            "it is the Cramér–Rao bound N/t, which a prior can beat at early times."
        )
    draw = partial(plot.efficiency, observable=observable)
    return Kind(name, caption, draw, into_panels(chosen), len(chosen))


def _units(started: Sequence[Point]) -> list[Kind]:
    committees = [point for point in started if is_committee(point) and point.counts.done]
    groups = [family[-1:] for family in families(committees, "N")]
    weighted = [group for group in groups if has_output_weights(group[0])]
    caption = (
        "Mean {} at the largest N, with each run's units put in the teacher's order. "
        "Signs are aligned only where that is a symmetry of the network or the task."
    )
    return [
        Kind("overlaps", caption.format("overlaps"), plot.overlaps, groups, len(groups)),
        Kind(
            "output-weights",
            caption.format("output weights"),
            plot.output_weights,
            weighted,
            len(weighted),
        ),
    ]


def _escape(findings: Findings) -> Kind:
    fitted = [finding for finding in findings.escape if finding.slope]
    caption = "The median time at which the units find their teachers, with its standard error."
    return Kind("escape", caption, plot.escape_times, into_panels(fitted), len(fitted))
