"""Chooses the report's figures by what was swept."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from .. import plot
from .._facts import measures
from .._types import Keys
from ..committee import is_committee
from ..comparison import is_bayesian_or_offline
from ..keys import grouped, swept_keys
from ..observables import ERROR_RATE, TRAINING_ERROR, main_observable, shared_observable
from ..plot import View
from ..plot.maps import noise_keys
from ..point import STOP, Point, common_keys, families, shared_time
from ..roles import used_with
from ..spellings import as_written
from ..stopping import stopping_points
from ..units import holds
from .figures import Kind
from .findings import Findings
from .panels import MOST_SERIES, into_panels, spread

_MOST_KEYS = 3
#: A key with fewer values gets no figure of its own, unless the user asks.
_FEWEST_VALUES = 3
_UNITS = (
    "at the largest N, with each run's units put in the teacher's order. "
    "Signs are aligned only where that is a symmetry of the network or the task."
)


class _Family(NamedTuple):
    keys: Keys
    members: list[Point]


def choose_kinds(
    members: Sequence[Point], findings: Findings, wish: str | None, against: str | None, view: View
) -> Iterator[Kind]:
    """`wish` is the user's observable. The scales and limits of `view` serve one kind."""
    started = [point for point in members if point.counts.finished]
    done = [point for point in members if point.counts.done]
    observable = None if wish == STOP else wish

    caption = "The share of the runs that had met their condition by each time."
    yield Kind("stop-times", caption, plot.stop_times, stopping_points(started))
    scaled = [finding for finding in findings.stop_scaling if len(finding.sizes) > 1]
    caption = "The median time at which the runs stopped."
    yield Kind("stop-scaling", caption, plot.stop_scaling, scaled)

    axes = View() if against else view
    yield _curves("learning-curves", "Ensemble means.", started, observable, findings, axes)
    for name, formula in measures(members[0].ds).items():
        yield _curves(
            f"measure-{name}", f"Ensemble means of {name} = {formula}.", done, name, findings
        )
    if TRAINING_ERROR in members[0].ds:
        caption = "The mean error on the training examples."
        yield _curves("training-error", caption, done, TRAINING_ERROR, findings)

    yield _differences(members, findings)
    keys = [against] if against else _keys_to_draw(started)
    yield from (_against(started, key, wish, view if against else None) for key in keys)
    yield _variance(findings)
    yield _histograms(members, findings)
    yield _rate_maps(members, observable)
    yield from _efficiencies(members, findings)

    networks = [family[-1] for family in families(list(filter(is_committee, done)), "N")]
    yield Kind(
        "overlaps", f"Mean overlaps {_UNITS}", plot.overlaps, networks, [[p] for p in networks]
    )
    weighted = [point for point in networks if holds(point, "v") or holds(point, "v_class")]
    caption = f"Mean output weights {_UNITS}"
    yield Kind("output-weights", caption, plot.output_weights, weighted, [[p] for p in weighted])
    biased = [point for point in networks if holds(point, "biases")]
    yield Kind("biases", f"Mean biases {_UNITS}", plot.biases, biased, [[p] for p in biased])
    caption = "The median time at which the units find their teachers."
    yield Kind(
        "escape",
        caption,
        plot.escape_times,
        [f for f in findings.escape if sum(bool(s.median) for s in f.sizes) > 1],
    )


def _largest_sizes(members: Sequence[Point]) -> list[Point]:
    """Each family's largest N, unless the sweep is small enough to show all."""
    by_size = families(members, "N")
    if len(by_size) == 1 or len(members) <= 6:
        return list(members)
    return [family[-1] for family in by_size]


def _curves(
    name: str,
    caption: str,
    members: Sequence[Point],
    observable: str | None,
    findings: Findings,
    axes: View | None = None,
) -> Kind:
    """The main curves are those with `axes`, and get more panels."""

    def draw(group: Sequence[Point], **look: Any) -> Axes:
        shown = observable or shared_observable(group)
        best = {found.point for found in rates if found.observable == shown}
        view: dict[str, Any] = {**(axes or {}), **look}
        return plot.learning_curves(group, shown, best=best, **view)

    rates = [found for found in findings.best_rates if not found.tied_rates]
    winners = {found.point for found in rates} | {r.ranks[0].point for r in findings.rankings}
    wanted = {point for point in members if point.number in winners}.__contains__
    members = [point for point in members if not observable or point.recorded(observable).any()]
    chosen = _largest_sizes(members)
    if thinned := len(chosen) < len(members):
        caption += " Each curve is that of the largest N."
    panels = into_panels(chosen, "N" if thinned else None, wanted)
    return Kind(name, caption, draw, chosen, panels, 6 if axes is None else 12, wanted=wanted)


def _keys_to_draw(started: Sequence[Point]) -> list[str]:
    table = as_written([point.keys for point in started])
    keys = [
        name
        for name in swept_keys(table)
        if name != "N"
        and len({row[name] for row in table if name in row}) >= _FEWEST_VALUES
        and not any(isinstance(point.keys.get(name), str) for point in started)
    ]
    return sorted(keys, key=lambda name: name not in started[0].roles.own_keys)[:_MOST_KEYS]


def _against(started: Sequence[Point], key: str, wish: str | None, axes: View | None) -> Kind:
    """The figure that the user asked for is the one with `axes`."""

    def result(point: Point) -> str:
        return wish or (STOP if point.condition else main_observable(point))

    def is_drawable(members: Sequence[Point]) -> bool:
        if result(members[0]) == STOP:
            return bool(stopping_points(members))
        done = [point for point in members if point.counts.done]
        return bool(done) and shared_time(done, result(members[0]), None) is not None

    def flattened(group: Sequence[_Family]) -> list[Point]:
        return list(dict.fromkeys(point for each in group for point in each.members))

    def draw(group: Sequence[_Family], **look: Any) -> Axes:
        view: dict[str, Any] = {**(axes or {}), **look}
        return plot.against(flattened(group), key, result(group[0].members[0]), **view)

    users = [point for point in started if key in point.keys]
    fewest = _FEWEST_VALUES if axes is None else 1
    found = [f for f in families(users, key) if len(f) >= fewest and is_drawable(f)]
    caption = f"The result against {key}, at the last time that a panel's points share."
    if found and all(result(family[0]) == STOP for family in found):
        caption = f"The median time at which the runs stopped, against {key}."
    if len(found) > MOST_SERIES and key != "N":
        largest = {family[-1] for family in families(users, "N")}
        if len(fewer := [f for f in found if largest.issuperset(f)]) not in (0, len(found)):
            found, caption = fewer, f"{caption} Each series is that of the largest N."
    series = [_Family(common_keys(family, key), family) for family in found]
    panels = [
        panel
        for stops in (True, False)
        for panel in into_panels([s for s in series if (result(s.members[0]) == STOP) == stops])
        if is_drawable(flattened(panel))
    ]
    on_theory = "Lines and dashes are the theory for N → ∞, solved only at the swept values."
    most = 4 if axes is None else 12
    return Kind(f"against-{key}", caption, draw, series, panels, most, on_theory)


def _differences(members: Sequence[Point], findings: Findings) -> Kind:
    """The leading learners, against the best off-line one or else the best of all."""

    def draw(group: Sequence[Point], **look: Any) -> Axes:
        look["reference"] = next((p for p in group if p.is_offline), group[0])
        # In the file's order, so that the learners keep the colours of their learning curves.
        return plot.differences(sorted(group, key=members.index), ranked_by[group[0]], **look)

    numbered = {point.number: point for point in members}
    ranked_by: dict[Point, str] = {}
    groups = []
    for ranking in findings.rankings:
        contest = [numbered[rank.point] for rank in ranking.ranks]
        if len(contest) > 1 and not contest[0].has_teacher:
            leaders = {point.keys["learner"]: point for point in reversed(contest)}.values()
            group = sorted(contest, key=lambda point: point not in leaders)[:MOST_SERIES]
            groups.append(sorted(group, key=contest.index))
            ranked_by |= dict.fromkeys(contest, ranking.observable)
    caption = (
        "Each learner's test error less the reference's on the same split, averaged over the "
        "splits. Below zero, the learner is the better one."
    )
    return Kind("differences", caption, draw, list(ranked_by), groups)


def _variance(findings: Findings) -> Kind:
    # Each family's main observable comes first.
    leading = (f for f, *_ in grouped(findings.self_averaging, lambda f: repr(f.keys)).values())
    scaled = [f for f in leading if sum(size.fluctuates for size in f.sizes) > 1]
    return Kind("variance", "The variance over the runs.", plot.variance_scaling, scaled)


def _histograms(members: Sequence[Point], findings: Findings) -> Kind:
    def draw(group: Sequence[Point], **look: Any) -> Axes:
        first = min((splits[point.number] for point in group), key=lambda split: split.alpha)
        return plot.histogram(group, first.observable, first.alpha, **look)

    splits = {split.point: split for split in findings.splits}
    chosen = [point for point in members if point.number in splits]
    caption = "Points whose runs fall into two groups, so that the mean describes neither."
    return Kind("histograms", caption, draw, chosen, [spread(f, 3) for f in families(chosen, "N")])


def _rate_maps(members: Sequence[Point], observable: str | None) -> Kind:
    def draw(group: Sequence[Point], **look: Any) -> Axes:
        return plot.rate_map(group, observable or shared_observable(group), **look)

    learners = [point for point in members if main_observable(point) in ("eg", ERROR_RATE)]
    maps: list[list[Point]] = []
    for rate in used_with((point.keys for point in learners), "rate")[:1]:
        rated = [point for point in learners if rate in point.keys]
        swept = swept_keys([point.keys for point in rated])
        for key in [key for key in noise_keys(rated[0].roles) if key in swept][:1]:
            maps += [
                family
                for family in families([p for p in rated if key in p.keys], key, rate)
                if all(len({point.keys[name] for point in family}) > 1 for name in (key, rate))
                and (done := [point for point in family if point.counts.done])
                and shared_time(done, observable or shared_observable(done), None) is not None
            ]
    largest = _largest_sizes([family[0] for family in maps])
    maps = [family for family in maps if family[0] in largest]
    caption = "The mean at the last time that all cells share. A cell without a stable one is grey."
    return Kind("rate-map", caption, draw, [point for family in maps for point in family], maps)


def _efficiencies(members: Sequence[Point], findings: Findings) -> Iterator[Kind]:
    bounded = {
        (f.point, f.observable) for f in findings.efficiency if f.reference.startswith("theory_")
    }
    caption = (
        "The asymptote of the Fisher error, over each learner's mean. For a realizable rule "
        "it is the Cramér–Rao bound N/t, which a prior can beat at early times."
    )
    chosen = [point for point in members if (point.number, "fisher_error") in bounded]
    yield Kind("efficiency", caption, plot.efficiency, chosen)
    caption = "The best off-line error for N → ∞, over each learner's mean error."
    chosen = [p for p in members if (p.number, "eg") in bounded and is_bayesian_or_offline(p)]
    yield Kind("efficiency-eg", caption, partial(plot.efficiency, observable="eg"), chosen)
