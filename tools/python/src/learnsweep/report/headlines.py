"""The few sentences at the top of the page: what is missing, and what the sweep found."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..agreement import severity
from ..audit import audit_of
from ..comparison import Efficiency, is_realizable
from ..keys import describe, grouped, labels, shared_keys
from ..observables import in_words
from ..ranking import Ranking
from ..roles import having
from ..stopping import StopScaling
from .findings import Findings
from .markup import Content, tag
from .tables import span

#: With more findings of one kind than this, the tables must speak.
_MOST_ANSWERS = 4
_MOST_NUMBERS = 20
_MOST_NAMES = 6
#: A learner is said to reach the bound only if its efficiency is surely above this.
_NEARLY_EFFICIENT = 0.8
_REACHES, _BEATS, _MISSES, _OPEN = _STANDINGS = (
    "It is reached, within the errors, by",
    "It is beaten, as it can be at early times, by",
    "It is not reached by",
    "More replicas are needed to judge",
)


def headlines(findings: Findings, swept: Sequence[str], unstored: Sequence[str]) -> list[Content]:
    theory = {(p.point, p.observable, p.alpha): p.theory for p in findings.points}
    answers = [
        [_scaling(found, swept) for found in findings.stop_scaling],
        [_efficiency(group, swept) for group in _against_the_bound(findings)],
        [_ranking(found, swept, theory) for found in findings.rankings],
        [
            f"{_place(describe(best.keys, swept))}the best rate, for the lowest "
            f"{in_words(best.observable, best.keys)} at α = {best.alpha:g}, is "
            f"{span(best.interpolated)}."
            for best in findings.best_rates
            if best.interpolated
        ],
    ]
    lines = [line for kind in answers if len(kind) <= _MOST_ANSWERS for line in kind]
    lines = [line[0].upper() + line[1:] for line in (*lines, *_agreement(findings, swept))]
    return [*_state(findings), *lines, *_verdicts(findings, unstored)]


def _place(name: str) -> str:
    return f"for {name}, " if name else ""


def _state(findings: Findings) -> Iterator[Content]:
    counts, points = findings.counts, len(findings.points)
    total = counts.finished + counts.failed + counts.pending
    places = f"{points:,} point{'s' * (points > 1)}"
    yield f"{counts.done:,} of {total:,} trajectories are done, at {places}."
    censored = sum(found.censored for found in findings.stop_times)
    warnings = {
        "pending: the sweep is unfinished, and its numbers will change.": counts.pending,
        "failed, and have no result.": counts.failed,
        "diverged. Their points have no means at later times.": counts.diverged,
        "are done but end without a value. Means are those of the rest.": counts.undefined,
        "never met their condition, and count as censored at their last time.": censored,
    }
    yield from (tag("strong", f"{count:,} {text}") for text, count in warnings.items() if count)
    if wrong := [point for point in findings.points if point.fault]:
        numbers = ", ".join(str(point.point) for point in wrong[:_MOST_NUMBERS])
        yield tag(
            "strong",
            f"An earlier release got wrong numbers for {len(wrong):,} of the points "
            f"({numbers}{', …' * (len(wrong) > _MOST_NUMBERS)}): {wrong[0].fault}. "
            "learnsweep rerun --points computes them again.",
        )
    if counts.stopped:
        yield (
            f"{counts.stopped:,} met their condition and stopped. "
            "A point has no means after its first stop."
        )


def _scaling(found: StopScaling, swept: Sequence[str]) -> str:
    subject = f"{_place(describe(found.keys, swept))}the median α until {found.sizes[0].condition}"
    log, power = found.logarithmic, found.power_law
    if found.verdict == "logarithmic" and log:
        return f"{subject} goes as ln N, with a slope of {log.growth}, and not as a power of N."
    if found.verdict == "power law" and power:
        return f"{subject} goes as N to the power {power.growth}, and not as ln N."
    medians = ", and ".join(
        f"{size.median or 'unknown'} at N = {size.size:,}"
        for size in (found.sizes[:1] + found.sizes[1:][-1:])
    )
    advice = next((size.reason for size in found.sizes if not size.median), "")
    return f"{subject} is {medians}. {found.reason * (len(found.sizes) > 1)} {advice}".strip()


def _against_the_bound(findings: Findings) -> list[list[Efficiency]]:
    """At the largest N, in groups with the same examples and the same last time."""
    found = [f for f in findings.efficiency if f.reference == "theory_fisher_error"]
    size = max((int(f.keys["N"]) for f in found), default=0)
    groups = grouped(
        (f for f in found if f.keys["N"] == size),
        lambda f: (f.alpha, is_realizable(f.keys), *having(f.keys, "examples").items()),
    )
    return list(groups.values())


def _standing(found: Efficiency) -> str:
    low, high = found.ratio.interval
    if high < 1:
        return _MISSES
    return _BEATS if low > 1 else _REACHES if low > _NEARLY_EFFICIENT else _OPEN


def _efficiency(group: Sequence[Efficiency], swept: Sequence[str]) -> str:
    group = sorted(group, key=lambda found: -found.ratio.value)
    table = [found.keys for found in group]
    named = zip(labels(table), group, strict=True)
    standings = grouped(named, lambda pair: _standing(pair[1]))
    bound = "Cramér–Rao bound" if is_realizable(table[0]) else "asymptote of an efficient learner"
    place = describe(shared_keys(table), swept)
    line = (
        f"{_place(place)}at α = {group[0].alpha:g}, an efficiency of 1 means that the Fisher "
        f"error is at the {bound}."
    )
    for standing in filter(standings.__contains__, _STANDINGS):
        entries = [f"{name or f.keys['learner']} ({f.ratio})" for name, f in standings[standing]]
        if len(entries) > _MOST_NAMES:
            entries[_MOST_NAMES:] = [f"and {len(entries) - _MOST_NAMES:,} more"]
        line += f" {standing} {'; '.join(entries)}."
    return line


def _ranking(
    found: Ranking, swept: Sequence[str], theory: Mapping[tuple[int, str, float | None], float]
) -> str:
    names = labels([rank.keys for rank in (*found.ranks, *found.unranked)])
    (best, *others), error = found.ranks, in_words(found.observable, found.ranks[0].keys)
    # Only of an error is it known that less is better.
    higher = "worse" if "error" in error or found.observable == "eg" else "higher"
    is_lowest = others and (not best.reason or all(rank.is_worse for rank in others))
    line = (
        f"{_place(describe(found.keys, swept))}the {'lowest ' * bool(is_lowest)}{error} at "
        f"α = {found.alpha:g} is {best.mean}, with {names[0]}. {best.reason}"
    ).strip()
    if len(others) + len(found.unranked) > _MOST_ANSWERS:
        worse, left = sum(rank.is_worse for rank in others), len(found.unranked)
        line += f" Of the {len(others) + left:,} others, {worse:,} are clearly {higher}"
        return line + f", and {left:,} cannot be ranked" * bool(left) + "."
    for rank, name in zip(others, names[1:], strict=False):
        verdict = f"{'not ' * (not rank.is_worse)}clearly {higher}"
        line += f" With {name} it is higher by {rank.excess}: {verdict}."
    predicted = [
        theory.get((r.point, found.observable, found.alpha), math.nan) for r in found.ranks
    ]
    if others and all(map(math.isfinite, predicted)):
        line += f" In that order, the theory gives {', '.join(f'{t:.4g}' for t in predicted)}."
    for rank, name in zip(found.unranked, names[len(found.ranks) :], strict=True):
        line += f" With {name} it cannot be ranked. {rank.reason}"
    return line


def _agreement(findings: Findings, swept: Sequence[str]) -> Iterator[str]:
    size = max((int(found.keys["N"]) for found in findings.agreement), default=0)
    if compared := [found for found in findings.agreement if found.keys["N"] == size]:
        worst = max(compared, key=severity)
        words = " or ".join(dict.fromkeys(in_words(f.observable, f.keys) for f in compared))
        place = describe(worst.keys, [name for name in swept if name != "N"])
        _, share = severity(worst)
        gap = f"{100 * share:.2g}%" if share < 0.995 else f"a factor {1 + share:.2g}"
        yield (
            f"At N = {size:,}, the {words} agrees with the theory at every time tested, "
            f"within its errors, at {sum(f.agrees for f in compared):,} of {len(compared):,} "
            f"testable points. The largest difference{' beyond the errors' * (not worst.agrees)} "
            f"is {f'{gap}, ' * bool(worst.theory)}at α = {worst.alpha:g}"
            f"{f' for {place}' * bool(place)}: {worst.mean} against {worst.theory:.4g}."
        )


def has_verdicts(findings: Findings) -> bool:
    """Whether there is anything to say on self-averaging."""
    sizes = {point.keys["N"] for point in findings.points}
    tested = any(found.alpha is not None for found in findings.self_averaging)
    return (len(sizes) > 1 and tested) or bool(findings.audits)


def _verdicts(findings: Findings, unstored: Sequence[str]) -> list[Content]:
    lines: list[Content] = []
    verdicts = Counter(finding.verdict for finding in findings.self_averaging)
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.most_common())
    if has_verdicts(findings):
        names = ", ".join(dict.fromkeys(found.observable for found in findings.self_averaging))
        lines.append(f"Verdicts on self-averaging of {names}, for typical runs: {tally}.")
    doubted = {
        repr(finding.keys)
        for finding in findings.self_averaging
        if finding.verdict == "self-averaging"
        and (audit := audit_of(finding.keys, findings.audits or []))
        and any(condition.holds is False for condition in audit.conditions.values())
    }
    if doubted:
        text = "of the processes that look self-averaging violate a condition of the audit."
        lines.append(tag("strong", f"{len(doubted):,} {text}"))
    if unstored:
        lines.append(f"Not stored, and so not analysed: {', '.join(unstored)}.")
    if findings.splits:
        lines.append(f"The runs split into two groups at {len(findings.splits):,} of the points.")
    return lines
