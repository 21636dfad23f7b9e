"""The report's page. It has no scripts and loads nothing."""

import base64
from collections.abc import Sequence
from importlib import metadata, resources

from .._types import Keys, KeyValue
from ..keys import format_value, matrices_in, shared_keys, sort_order, swept_keys
from ..point import Point
from ..results import omitted
from ..rounding import typed
from ..scaling import CAVEAT
from ..spellings import as_written
from .figures import Image
from .findings import Findings
from .headlines import has_verdicts, headlines
from .markup import Html, join, table, tag
from .provenance import Provenance
from .tables import Tables

_MOST_VALUES = 12
_ON_SPLITS = (
    " On data, each replica is another split of the same table, so the errors are widened for the "
    "luck of the table itself."
)


def page(
    members: Sequence[Point], findings: Findings, images: Sequence[Image], provenance: Provenance
) -> str:
    written = as_written([point.keys for point in members])
    swept = swept_keys(written)
    sections = {
        title: body
        for title, body in _sections(members, findings, swept, images, provenance).items()
        if body
    }
    anchors = {title: title.lower().replace(" ", "-") for title in sections}
    styles = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{provenance.file} · learnsweep"),
        tag("style", Html(styles)),
    )
    body = tag(
        "body",
        tag("h1", provenance.file),
        tag("nav", (tag("a", title, href=f"#{anchor}") for title, anchor in anchors.items())),
        tag(
            "ul",
            (tag("li", line) for line in headlines(findings, swept, omitted(members[0].ds))),
            (tag("li", tag("strong", line)) for line in provenance.unchecked),
            class_="headlines",
        ),
        _keys(written, swept, provenance.selection),
        (tag("section", tag("h2", t), body, id=anchors[t]) for t, body in sections.items()),
        tag("footer", f"learnsweep-report {metadata.version('learnsweep')}", class_="note"),
    )
    return "<!DOCTYPE html>\n" + tag("html", head, body, lang="en") + "\n"


def _in_full(value: KeyValue) -> str:
    if isinstance(value, str) and not matrices_in(value):
        return value
    return typed(value) if isinstance(value, float) else format_value(value)


def _keys(written: Sequence[Keys], swept: Sequence[str], selection: str) -> Html:
    rows = []
    for name in swept:
        values = [
            _in_full(v) for _, v in sorted({sort_order(k, name) for k in written if name in k})
        ]
        if len(values) > _MOST_VALUES:
            values = [*values[:3], "…", f"{values[-1]} ({len(values):,} values)"]
        rows.append([name, ", ".join(values)])
    fixed = shared_keys(written)
    rows.append(["fixed", ", ".join(f"{k} = {_in_full(v)}" for k, v in fixed.items()) or "–"])
    return table(["Key", "Values"], [["selected", selection], *rows] if selection else rows)


def _sections(
    members: Sequence[Point],
    findings: Findings,
    swept: Sequence[str],
    images: Sequence[Image],
    provenance: Provenance,
) -> dict[str, Html]:
    def figures(*kinds: str) -> Html:
        """A kind that ends in a hyphen stands for all that begin so."""
        heads = tuple(kind for kind in kinds if kind.endswith("-"))
        return join(
            _figure(image)
            for image in images
            if image.kind in kinds or image.kind.startswith(heads)
        )

    tables = Tables(findings, swept)
    on_data = not all(point.has_teacher for point in members)
    last_time = "At each point's last recorded time."
    if findings.counts.stopped:
        last_time = "At each point's last recorded time before any of its runs stopped."
    origin = f"Seed {provenance.seed}. The latest sweep file, and the runs that wrote:"
    if len(provenance.files) > 1:
        origin = (
            f"{len(provenance.files)} files, with seed{'s' * (',' in provenance.seed)} "
            f"{provenance.seed}. A trajectory that is in several counts once, and the points are "
            "numbered afresh. The latest sweep file of each, and the runs that wrote:"
        )
    return {
        "Stopping times": join(
            figures("stop-times"),
            _explained(
                "A run that never stopped is censored: it counts as later than all that did. "
                "“Over” marks a lower bound, where too few stopped to know more.",
                tables.stop_times(),
            ),
            figures("stop-scaling"),
            _explained(
                "Fits of median = a + b ln N and of median = c N^k, each with its p-value.",
                tables.stop_scaling(),
            ),
        ),
        "Learning curves": join(
            figures("learning-curves"),
            _explained(
                "Each mean is tested against prefactor / α^exponent and exp(−decay rate · α). "
                "An exponent is a local slope, which may still be far from the asymptotic one.",
                tables.power_laws(),
            ),
        ),
        "Comparison": join(
            figures("differences"),
            _explained(
                "Learners that saw the same examples, compared replica by replica. “Worse” means "
                "that the paired difference lies above zero, at 99% confidence for all pairs."
                + on_data
                * _ON_SPLITS,
                tables.rankings(),
            ),
        ),
        "Training error": join(
            figures("training-error"), _explained(last_time, tables.training_errors())
        ),
        "Swept keys": figures("against-"),
        "Measures": join(
            figures("measure-"),
            _explained(last_time, tables.measures()),
        ),
        "Self-averaging": join(
            tag("p", CAVEAT, class_="caveat"),
            figures("variance"),
            _explained(
                "γ is the power of 1/N with which the variance falls, with its 99% interval.",
                tables.verdicts(),
            ),
            _explained("Fits of mean = limit + coefficient / N + …", tables.extrapolations()),
        )
        if has_verdicts(findings)
        else Html(),
        "Split ensembles": join(figures("histograms"), tables.splits()),
        "Learning rate": join(
            figures("rate-map"),
            _explained(
                "“Wins” is the share of resamples in which this rate is the best. At the edge of "
                "the sweep, the optimum may lie outside it. The interval of the interpolated rate "
                "includes the error of the interpolation, which finer rates reduce.",
                tables.best_rates(),
            ),
        ),
        "Efficiency": join(
            figures("efficiency", "efficiency-eg"),
            _explained(
                "The reference's error over the learner's: 1 means equally good. Errors come "
                "from resampling whole replicas, so they allow for shared examples. Both "
                "means are over the same runs: those in which both learners have a value.",
                tables.efficiency(),
            ),
        ),
        "Networks": join(figures("overlaps", "output-weights", "escape"), tables.escape()),
        "Theory": join(
            _explained(
                "Each family's largest N against the theory for N → ∞, at all times together. With "
                "many replicas, even the corrections of order 1/N count as a difference.",
                tables.agreement(),
            ),
            _explained(
                "Why points have no theory, or theory that ends early or is less accurate.",
                tables.theory_notes(),
            ),
        ),
        "Failures": tables.troubles() or tag("p", "No trajectory failed or diverged."),
        "All points": _explained(last_time, tables.outcomes()),
        "Provenance": join(
            tag("p", origin),
            tag("pre", provenance.sweep),
            tag("pre", "\n".join(provenance.runs)) if provenance.runs else "",
        ),
    }


def _explained(text: str, content: Html) -> Html:
    return join(tag("p", text), content) if content else content


def _figure(image: Image) -> Html:
    source = "data:image/png;base64," + base64.b64encode(image.png).decode()
    links = [join(" ", tag("a", k.upper(), href=f"{image.name}.{k}")) for k in ("png", "pdf")]
    return tag(
        "figure",
        tag("img", src=source, alt=image.caption, class_="wide" if image.panels > 1 else "single"),
        tag("figcaption", image.caption, links),
    )
