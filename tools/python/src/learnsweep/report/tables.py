"""The findings as tables."""

import math
from collections.abc import Sequence

from .._types import Keys
from ..agreement import severity
from ..audit import CONDITIONS, Audit, audit_of
from ..curves import BestRate
from ..estimates import Estimate, format_measurement
from ..keys import describe, labels
from ..ranking import Ranking
from ..scaling import SelfAveraging
from ..stopping import StopTime
from .findings import Findings, Outcome
from .markup import Content, Html, join, table, tag

_VERDICT_CLASSES = {"not self-averaging": "bad", "undecided": "open", "self-averaging": "good"}
_LAW_CLASSES = {"undecided": "open", "no power law": "open", "neither": "open"}
_CONVERGENCE = {
    "mean-square": ("converges in mean square", "good"),
    "in-probability": ("converges in probability only", "bad"),
    "no-guarantee": ("no guarantee", "bad"),
}
_HOLDS = {True: "holds", False: "violated", None: "not judged"}
_REFERENCES = {"theory_eg_batch": "best off-line curve", "theory_fisher_error": "asymptote"}


def _number(value: float | None) -> str:
    return "–" if value is None or math.isnan(value) else f"{value:.4g}"


def _figure(text: object) -> Html:
    return tag("span", "–" if text is None or str(text) == "nan" else str(text), class_="figure")


def _badge(text: str, kind: str) -> Html:
    return tag("span", text, class_=f"badge {kind}")


def _small(text: str) -> Html:
    return tag("div", text, class_="note")


def _law(verdict: str, reason: str) -> Html:
    return join(_badge(verdict, _LAW_CLASSES.get(verdict, "good")), _small(reason))


def _known(found: Estimate | None) -> Content:
    """Empty where there is no number, so that a column without any is left out."""
    return _figure(found) if found and math.isfinite(found.value) else ""


def _with_reason(found: object, reason: str) -> Html:
    return join(_figure(found), _small(reason))


def _optional(value: float) -> str:
    return "" if math.isnan(value) else _number(value)


def span(found: Estimate) -> str:
    """Such as "3.4 (2.9 to 3.8)", with the digits that its interval supports."""
    low, high = found.interval
    digits = 3
    if high > low > 0:
        digits = min(
            6, max(2, 2 + math.floor(math.log10(high)) - math.floor(math.log10(high - low)))
        )
    return f"{found.value:.{digits}g} ({low:.{digits}g} to {high:.{digits}g})"


class Tables:
    """Rows are named by the keys that were swept."""

    def __init__(self, findings: Findings, swept: Sequence[str]):
        self._findings = findings
        self._swept = swept

    def name(self, keys: Keys) -> str:
        name = describe(keys, self._swept) or describe(keys, ("task", "learner"))
        return name.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")

    def verdicts(self) -> Html:
        families: dict[str, list[SelfAveraging]] = {}
        for finding in self._findings.self_averaging:
            families.setdefault(repr(finding.keys), []).append(finding)
        observables = list(dict.fromkeys(f.observable for f in self._findings.self_averaging))
        audits, order = self._findings.audits, list(_VERDICT_CLASSES)

        def row(family: Sequence[SelfAveraging]) -> list[Content]:
            first, cells = family[0], {f.observable: _verdict(f, family[0]) for f in family}
            sizes = [size.N for size in first.sizes]
            span = f"{len(sizes)} sizes, N = {sizes[0]:,} to {sizes[-1]:,}" if sizes[1:] else ""
            return [
                join(self.name(first.keys), _small(span), _small(str(first.counts))),
                _number(first.alpha),
                *(cells.get(observable, "–") for observable in observables),
                "" if audits is None else _audit(audit_of(first.keys, audits)),
            ]

        ordered = sorted(families.values(), key=lambda fs: min(order.index(f.verdict) for f in fs))
        return table(["Points", "α", *observables, "Audit"], map(row, ordered), len(ordered))

    def extrapolations(self) -> Html:
        header = ["Points", "Observable", "α", "Mean at N = ∞", "Theory", "Coefficient of 1/N"]
        rows = (
            [
                *(self.name(f.keys), f.observable, _number(f.alpha)),
                *(_with_reason(f.limit, f.reason), _number(f.theory), _figure(f.slope)),
                _p_value(f.p_value),
                str(f.counts),
            ]
            for f in self._findings.extrapolations
        )
        return table(
            [*header, "Fit (p)", "Runs left out"], rows, len(self._findings.extrapolations)
        )

    def splits(self) -> Html:
        rows = [
            [
                *(self.name(f.keys), f.observable, _number(f.alpha)),
                *(f"{group.runs:,} runs around {_number(group.mean)}" for group in f.groups),
                str(f.counts),
            ]
            for f in self._findings.splits
        ]
        return table(
            ["Point", "Observable", "α", "Lower group", "Upper group", "Runs left out"], rows
        )

    def power_laws(self) -> Html:
        rows = (
            [
                *(self.name(f.keys), f.observable),
                _figure(f"{f.window[0]:.4g} to {f.window[1]:.4g}"),
                _law(f.verdict, f.reason if f.verdict in _LAW_CLASSES else ""),
                *(_known(f.exponent), _known(f.prefactor), _known(f.decay_rate)),
                _optional(f.theory_exponent) or _optional(f.theory_decay_rate),
                str(f.counts),
            ]
            for f in self._findings.learning_curves
        )
        header = ["Point", "Observable", "α", "Law", "Exponent", "Prefactor", "Decay rate"]
        return table(
            [*header, "In theory", "Runs left out"], rows, len(self._findings.learning_curves)
        )

    def rankings(self) -> Html:
        training = {(p.point, p.alpha): p for p in self._findings.training_errors}
        rows: list[list[Content]] = []
        for ranking in self._findings.rankings:
            ranks = [*ranking.ranks, *ranking.unranked]
            for place, (rank, name) in enumerate(
                zip(ranks, labels([r.keys for r in ranks]), strict=True)
            ):
                verdict = ("worse", "bad") if rank.is_worse else ("not clearly worse", "open")
                if place >= len(ranking.ranks):
                    verdict = ("lost runs or ran away", "open")
                train = training.get((rank.point, ranking.alpha))
                rows.append(
                    [
                        "" if place else describe(ranking.keys, self._swept),
                        *(name, _number(ranking.alpha), _with_reason(rank.mean, rank.reason)),
                        _known(rank.excess) if place else "",
                        _badge(*verdict) if place else _badge("lowest", "good"),
                        _figure(format_measurement(train.mean, train.sem)) if train else "",
                        *(f"{rank.n:,}", str(rank.counts)),
                    ]
                )
        header = [
            "Examples",
            "Learner",
            "α",
            _mean_of(self._findings.rankings),
            "Above the lowest",
            "Verdict",
        ]
        return table([*header, "Mean eg_train", "Pairs", "Runs left out"], rows)

    def stop_times(self) -> Html:
        rows = (
            [
                *(self.name(f.keys), f.condition, f"{f.stopped:,} of {f.counts.finished:,}"),
                f"{f.censored:,} at α = {_number(f.limit)}" if f.censored else "",
                _quantile(f, f.median, 0.5),
                _quartiles(f),
                _with_reason(f.mean or f"over {_number(f.restricted_mean.value)}", f.reason),
                str(f.counts),
            ]
            for f in self._findings.stop_times
        )
        header = ["Point", "Until", "Runs stopped", "Censored", "Median α", "Quartiles", "Mean α"]
        return table([*header, "Other runs"], rows, len(self._findings.stop_times))

    def stop_scaling(self) -> Html:
        rows = [
            [
                *(self.name(f.keys), _law(f.verdict, f.reason)),
                *(_known(log.coefficient), _known(log.growth), _p_value(log.p_value)),
                *(_known(power.growth), _p_value(power.p_value)),
            ]
            for f in self._findings.stop_scaling
            if (log := f.logarithmic) and (power := f.power_law)
        ]
        return table(
            ["Points", "Growth", "a", "b", "Fit of ln N (p)", "k", "Fit of the power (p)"],
            rows,
        )

    def best_rates(self) -> Html:
        rows = (
            [
                *(self.name(f.keys), _number(f.alpha), *_winner(f)),
                *(_with_reason(f.mean, f.reason), str(f.counts)),
            ]
            for f in self._findings.best_rates
        )
        header = [
            "Points",
            "α",
            "Best η",
            "Wins",
            "Interpolated η (99%)",
            _mean_of(self._findings.best_rates),
            "Runs left out",
        ]
        return table(header, rows, len(self._findings.best_rates))

    def efficiency(self) -> Html:
        found = sorted(self._findings.efficiency, key=lambda f: f.reference in _REFERENCES)
        rows = (
            [
                *(self.name(f.keys), f.observable, _REFERENCES.get(f.reference, f.reference)),
                *(_number(f.alpha), _with_reason(f.ratio, f.reason), f"{f.n:,}", str(f.counts)),
            ]
            for f in found
        )
        return table(
            ["Point", "Error", "Against", "α", "Efficiency", "Runs", "Runs left out"],
            rows,
            len(found),
        )

    def escape(self) -> Html:
        rows = [
            [
                *(
                    self.name(f.keys),
                    f"{size.N:,}",
                    f"{size.escaped:,} of {size.counts.finished:,}",
                ),
                _figure(size.median),
                _with_reason(f.slope, f.reason) if size is f.sizes[0] else "",
            ]
            for f in self._findings.escape
            for size in f.sizes
        ]
        return table(["Points", "N", "Runs escaped", "Median α", "Slope in ln N"], rows)

    def troubles(self) -> Html:
        troubled = [
            p
            for p in self._findings.points
            if p.counts.failed or p.counts.diverged or p.message or p.fault
        ]
        rows = [
            [
                *(p.origin or str(p.point), self.name(p.keys), f"{p.counts.failed:,}"),
                *(f"{p.counts.diverged:,}", f"{p.counts.done:,}"),
                f"Wrong in an earlier release: {p.fault}" if p.fault else p.message,
            ]
            for p in sorted(troubled, key=lambda p: not p.counts.failed)
        ]
        return table(["No.", "Point", "Failed", "Diverged", "Done", "Reason"], rows)

    def theory_notes(self) -> Html:
        noted: dict[str, list[Outcome]] = {}
        for point in self._findings.points:
            if point.theory_note:
                noted.setdefault(point.theory_note, []).append(point)
        rows = [
            [note, f"{len(points):,}", str(points[0].point), self.name(points[0].keys)]
            for note, points in noted.items()
        ]
        return table(["Note", "Points", "First No.", "First point"], rows)

    def agreement(self) -> Html:
        found = sorted(self._findings.agreement, key=severity, reverse=True)
        rows = (
            [
                *(self.name(f.keys), f.observable, f"{f.times:,}"),
                _badge("agrees", "good") if f.agrees else _badge("differs", "bad"),
                *(_number(f.alpha), _figure(f.mean), _number(f.theory)),
            ]
            for f in found
        )
        header = ["Point", "Observable", "Times tested", "Verdict", "Worst α", "Mean", "Theory"]
        return table(header, rows, len(found))

    def outcomes(self) -> Html:
        return self._outcomes(self._findings.points)

    def measures(self) -> Html:
        return self._outcomes(self._findings.measures)

    def training_errors(self) -> Html:
        return self._outcomes(self._findings.training_errors)

    def _outcomes(self, outcomes: Sequence[Outcome]) -> Html:
        rows = (
            [
                *(str(p.point), self.name(p.keys), p.observable, _number(p.alpha)),
                *(_mean(p), _optional(p.theory)),
                *(f"{p.n:,}", str(p.counts)),
            ]
            for p in outcomes
        )
        header = ["No.", "Point", "Observable", "α", "Mean", "Theory", "Runs", "Runs left out"]
        return table(header, rows, len(outcomes))


def _p_value(p: float) -> Content:
    return _badge("poor", "open") if p < 0.001 else _number(round(p, 3))


def _quantile(found: StopTime, value: Estimate | None, share: float, short: bool = False) -> Html:
    if value:
        return _figure(f"{value.value:.3g}" if short else value)
    beyond = found.stopped < share * found.counts.finished
    return _figure(f"over {_number(found.limit)}" if beyond else "uncertain")


def _quartiles(found: StopTime) -> Html:
    lower = _quantile(found, found.lower_quartile, 0.25, True)
    upper = _quantile(found, found.upper_quartile, 0.75, True)
    return lower if lower == upper else join(lower, " to ", upper)


def _mean(outcome: Outcome) -> Html:
    runs, mean = outcome.counts.finished, format_measurement(outcome.mean, outcome.sem)
    remark = f"Of the {outcome.n:,} of {runs:,} runs that have a value." * (0 < outcome.n < runs)
    return _with_reason(mean, outcome.reason or remark)


def _winner(best: BestRate) -> list[Content]:
    if best.tied_rates:
        return [", ".join(map(_number, best.tied_rates)), _badge("tied at rounding", "open"), "–"]
    optimum = _figure(best.interpolated and span(best.interpolated))
    if best.at_edge:
        optimum = _badge("at the edge", "open")
    return [_number(best.eta), "–" if math.isnan(best.eta) else f"{best.confidence:.0%}", optimum]


def _verdict(finding: SelfAveraging, first: SelfAveraging) -> Html:
    exponent = ""
    if finding.exponent is not None and finding.interval is not None:
        # Adding zero turns −0.00 into 0.00.
        value, low, high = (round(x, 2) + 0.0 for x in (finding.exponent, *finding.interval))
        exponent = f"γ = {value:.2f} [{low:.2f}, {high:.2f}]".replace("-", "−")
    plain = finding.verdict == "self-averaging" and exponent and not finding.counts.diverged
    repeated = finding is not first and finding.reason == first.reason
    return join(
        _badge(finding.verdict, _VERDICT_CLASSES[finding.verdict]),
        tag("div", exponent, class_="figure"),
        "" if plain or repeated else _small(finding.reason),
    )


def _audit(audit: Audit | None) -> Html:
    if audit is None:
        return _small("The audit has no such point.")
    text, kind = _CONVERGENCE.get(audit.convergence, (audit.convergence, "open"))
    summary = "; ".join(
        f"{CONDITIONS[name]} {_HOLDS[condition.holds]}"
        for name, condition in audit.conditions.items()
    )
    evidence = [
        *(condition.explanation for condition in audit.conditions.values()),
        audit.conclusion,
    ]
    return join(
        _badge(text, kind) if text else "",
        tag(
            "details", tag("summary", summary), (tag("p", line) for line in evidence), class_="note"
        ),
    )


def _mean_of(found: Sequence[Ranking | BestRate]) -> str:
    return f"Mean {' or '.join(dict.fromkeys(each.observable for each in found))}"
