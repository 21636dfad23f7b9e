"""The findings as tables, each under the words that explain it."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .._types import Keys
from ..agreement import severity
from ..audit import CONDITIONS, Audit, audit_of
from ..estimates import Estimate, format_measurement
from ..keys import describe, grouped, labels
from ..ranking import Ranking
from ..rates import BestRate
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
_AGREES = {True: ("agrees", "good"), False: ("differs", "bad")}
_REFERENCES = {"theory_eg_batch": "best off-line curve", "theory_fisher_error": "asymptote"}
_ON_SPLITS = (
    " On data, each replica is another split of the same table, so the errors are widened for the "
    "luck of the table itself."
)

T = TypeVar("T")
#: A heading, and how a finding fills the cell under it.
_Column = tuple[str, Callable[[T], Content]]

_OBSERVABLE: _Column[Any] = "Observable", lambda f: f.observable
_ALPHA: _Column[Any] = "α", lambda f: _number(f.alpha)
_RUNS: _Column[Any] = "Runs", lambda f: f"{f.n:,}"
_LEFT_OUT: _Column[Any] = "Runs left out", lambda f: str(f.counts)


def _table(found: Sequence[T], *columns: _Column[T], about: str = "") -> Html:
    rows = ([cell(finding) for _, cell in columns] for finding in found)
    return table([heading for heading, _ in columns], rows, len(found), about)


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
        self._point: _Column[Any] = "Point", lambda f: self.name(f.keys)
        self._family: _Column[Any] = "Points", lambda f: self.name(f.keys)

    def name(self, keys: Keys) -> str:
        name = describe(keys, self._swept) or describe(keys, ("task", "learner"))
        return name.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")

    def verdicts(self) -> Html:
        families = grouped(self._findings.self_averaging, lambda f: repr(f.keys))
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
        about = "γ is the power of 1/N with which the variance falls, with its 99% interval."
        return table(["Points", "α", *observables, "Audit"], map(row, ordered), len(ordered), about)

    def extrapolations(self) -> Html:
        return _table(
            self._findings.extrapolations,
            *(self._family, _OBSERVABLE, _ALPHA),
            ("Mean at N = ∞", lambda f: _with_reason(f.limit, f.reason)),
            ("Theory", lambda f: _number(f.theory)),
            ("Coefficient of 1/N", lambda f: _figure(f.slope)),
            ("Fit (p)", lambda f: _p_value(f.p_value)),
            _LEFT_OUT,
            about="Fits of mean = limit + coefficient / N + …",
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
        header = ["Point", "Observable", "α", "Lower group", "Upper group", "Runs left out"]
        return table(header, rows)

    def power_laws(self) -> Html:
        return _table(
            self._findings.learning_curves,
            *(self._point, _OBSERVABLE),
            ("α", lambda f: _figure(f"{f.window[0]:.4g} to {f.window[1]:.4g}")),
            ("Law", lambda f: _law(f.verdict, f.reason if f.verdict in _LAW_CLASSES else "")),
            ("Exponent", lambda f: _known(f.exponent)),
            ("Prefactor", lambda f: _known(f.prefactor)),
            ("Decay rate", lambda f: _known(f.decay_rate)),
            ("In theory", lambda f: _optional(f.theory_exponent) or _optional(f.theory_decay_rate)),
            _LEFT_OUT,
            about="Each mean is tested against prefactor / α^exponent and exp(−decay rate · α). "
            "An exponent is a local slope, which may still be far from the asymptotic one.",
        )

    def rankings(self, on_data: bool) -> Html:
        training = {(p.point, p.alpha): p for p in self._findings.training_errors}
        rows: list[list[Content]] = []
        for ranking in self._findings.rankings:
            ranks = [*ranking.ranks, *ranking.unranked]
            names = labels([rank.keys for rank in ranks])
            for place, (rank, name) in enumerate(zip(ranks, names, strict=True)):
                verdict = ("higher", "bad") if rank.is_worse else ("not clearly higher", "open")
                if place >= len(ranking.ranks):
                    verdict = ("not ranked", "open")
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
        header = ["Examples", "Learner", "α", _mean_of(self._findings.rankings), "Above the lowest"]
        header += ["Verdict", "Mean eg_train", "Pairs", "Runs left out"]
        about = (
            "Learners that saw the same examples, compared replica by replica. “Higher” means "
            "that the paired difference lies above zero, at 99% confidence for all pairs."
        )
        return table(header, rows, about=about + on_data * _ON_SPLITS)

    def stop_times(self) -> Html:
        return _table(
            self._findings.stop_times,
            self._point,
            ("Until", lambda f: f.condition),
            ("Runs stopped", lambda f: f"{f.stopped:,} of {f.counts.finished:,}"),
            ("Censored", lambda f: f"{f.censored:,} at α = {_number(f.limit)}" * (f.censored > 0)),
            ("Median α", lambda f: _quantile(f, f.median, 0.5)),
            ("Quartiles", _quartiles),
            ("Mean α", lambda f: _with_reason(f.mean or _over(f.restricted_mean.value), f.reason)),
            ("Other runs", lambda f: str(f.counts)),
            about="A run that never stopped is censored: it counts as later than all that did. "
            "“Over” marks a lower bound, where too few stopped to know more.",
        )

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
        header = ["Points", "Growth", "a", "b", "Fit of ln N (p)", "k", "Fit of the power (p)"]
        about = "Fits of median = a + b ln N and of median = c N^k, each with its p-value."
        return table(header, rows, about=about)

    def best_rates(self) -> Html:
        return _table(
            self._findings.best_rates,
            *(self._family, _ALPHA),
            ("Best η", lambda f: ", ".join(map(_number, f.tied_rates or [f.eta]))),
            ("Wins", _wins),
            ("Interpolated η (99%)", _optimum),
            (_mean_of(self._findings.best_rates), lambda f: _with_reason(f.mean, f.reason)),
            _LEFT_OUT,
            about="“Wins” is the share of resamples in which this rate is the best. At the edge of "
            "the sweep, the optimum may lie outside it. The interval of the interpolated rate "
            "includes the error of the interpolation, which finer rates reduce.",
        )

    def efficiency(self) -> Html:
        return _table(
            sorted(self._findings.efficiency, key=lambda f: f.reference in _REFERENCES),
            self._point,
            ("Error", lambda f: f.observable),
            ("Against", lambda f: _REFERENCES.get(f.reference, f.reference)),
            _ALPHA,
            ("Efficiency", lambda f: _with_reason(f.ratio, f.reason)),
            *(_RUNS, _LEFT_OUT),
            about="The reference's error over the learner's: 1 means equally good. Errors come "
            "from resampling whole replicas, so they allow for shared examples. Both "
            "means are over the same runs: those in which both learners have a value.",
        )

    def escape(self) -> Html:
        rows = [
            [
                *(self.name(f.keys), f"{size.N:,}"),
                *(f"{size.escaped:,} of {size.counts.finished:,}", _figure(size.median)),
                _with_reason(f.slope, f.reason) if size is f.sizes[0] else "",
                _with_reason(_number(f.theory_slope), f.theory_note) if size is f.sizes[0] else "",
            ]
            for f in self._findings.escape
            for size in f.sizes
        ]
        slopes = ["Slope in ln N", "Predicted, 1/(2·growth)"]
        return table(["Points", "N", "Runs escaped", "Median α", *slopes], rows)

    def troubles(self) -> Html:
        points = sorted(self._findings.points, key=lambda p: not p.counts.failed)
        rows = [
            [
                *(p.origin or str(p.point), self.name(p.keys), f"{p.counts.failed:,}"),
                *(f"{p.counts.diverged:,}", f"{p.counts.done:,}"),
                f"Wrong in an earlier release: {p.fault}" if p.fault else p.message,
            ]
            for p in points
            if p.counts.failed or p.counts.diverged or p.message or p.fault
        ]
        return table(["No.", "Point", "Failed", "Diverged", "Done", "Reason"], rows)

    def theory_notes(self) -> Html:
        noted = grouped(self._findings.points, lambda point: point.theory_note)
        rows = [
            [note, f"{len(points):,}", str(points[0].point), self.name(points[0].keys)]
            for note, points in noted.items()
            if note
        ]
        about = "Why points have no theory, or theory that ends early or is less accurate."
        return table(["Note", "Points", "First No.", "First point"], rows, about=about)

    def agreement(self) -> Html:
        return _table(
            sorted(self._findings.agreement, key=severity, reverse=True),
            *(self._point, _OBSERVABLE),
            ("Times tested", lambda f: f"{f.times:,}"),
            ("Verdict", lambda f: _badge(*_AGREES[f.agrees])),
            ("Worst α", lambda f: _number(f.alpha)),
            ("Mean", lambda f: _figure(f.mean)),
            ("Theory", lambda f: _number(f.theory)),
            about="Each family's largest N against the theory for N → ∞, at all times together. "
            "With many replicas, even the corrections of order 1/N count as a difference.",
        )

    def outcomes(self, outcomes: Sequence[Outcome]) -> Html:
        before = " before any of its runs stopped" * (self._findings.counts.stopped > 0)
        return _table(
            outcomes,
            ("No.", lambda p: str(p.point)),
            *(self._point, _OBSERVABLE, _ALPHA),
            ("Mean", _mean),
            ("Theory", lambda p: _optional(p.theory)),
            *(_RUNS, _LEFT_OUT),
            about=f"At each point's last recorded time{before}.",
        )


def _p_value(p: float) -> Content:
    return _badge("poor", "open") if p < 0.001 else _number(round(p, 3))


def _over(bound: float) -> str:
    return f"over {_number(bound)}"


def _quantile(found: StopTime, value: Estimate | None, share: float, short: bool = False) -> Html:
    if value:
        return _figure(f"{value.value:.3g}" if short else value)
    beyond = found.stopped < share * found.counts.finished
    return _figure(_over(found.limit) if beyond else "uncertain")


def _quartiles(found: StopTime) -> Html:
    lower = _quantile(found, found.lower_quartile, 0.25, True)
    upper = _quantile(found, found.upper_quartile, 0.75, True)
    return lower if lower == upper else join(lower, " to ", upper)


def _mean(outcome: Outcome) -> Html:
    runs, mean = outcome.counts.finished, format_measurement(outcome.mean, outcome.sem)
    remark = f"Of the {outcome.n:,} of {runs:,} runs that have a value." * (0 < outcome.n < runs)
    return _with_reason(mean, outcome.reason or remark)


def _wins(best: BestRate) -> Content:
    if best.tied_rates:
        return _badge("tied at rounding", "open")
    return "–" if math.isnan(best.eta) else f"{best.confidence:.0%}"


def _optimum(best: BestRate) -> Content:
    if best.tied_rates:
        return "–"
    if best.at_edge:
        return _badge("at the edge", "open")
    return _figure(best.interpolated and span(best.interpolated))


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
