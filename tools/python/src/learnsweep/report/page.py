"""The report's page. It has no scripts and loads nothing."""

import base64
from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path

from .._facts import omitted
from .._types import Keys, KeyValue
from ..keys import format_value, matrices_in, shared_keys, sort_order, swept_keys
from ..point import Point
from ..rounding import typed
from ..scaling import CAVEAT
from ..spellings import as_written
from .figures import Figure, render
from .findings import Findings
from .headlines import has_verdicts, headlines
from .markup import Content, Html, join, table, tag
from .provenance import Provenance
from .tables import Tables

_MOST_VALUES = 12
#: The markup of each figure, after its kind.
Images = Sequence[tuple[str, Html]]


def page(
    members: Sequence[Point], findings: Findings, images: Images, provenance: Provenance
) -> str:
    written = as_written([point.keys for point in members])
    swept = swept_keys(written)
    sections = _sections(members, findings, swept, images, provenance)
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
    images: Images,
    provenance: Provenance,
) -> dict[str, Html]:
    def figures(*kinds: str) -> Html:
        """A kind that ends in a hyphen stands for all that begin so."""
        return join(html for k, html in images if k in kinds or f"{k.partition('-')[0]}-" in kinds)

    tables = Tables(findings, swept)
    on_data = not all(point.has_teacher for point in members)
    origin = f"Seed {provenance.seed}. The latest sweep file, and the runs that wrote:"
    if len(provenance.files) > 1:
        origin = (
            f"{len(provenance.files)} files, with seed{'s' * (',' in provenance.seed)} "
            f"{provenance.seed}. A trajectory that is in several counts once, and the points are "
            "numbered afresh. The latest sweep file of each, and the runs that wrote:"
        )
    scaling = []
    if has_verdicts(findings):
        caveat = tag("p", CAVEAT, class_="caveat")
        scaling = [caveat, figures("variance"), tables.verdicts(), tables.extrapolations()]
    sections: dict[str, Content] = {
        "Stopping times": [
            *(figures("stop-times"), tables.stop_times()),
            *(figures("stop-scaling"), tables.stop_scaling()),
        ],
        "Learning curves": [figures("learning-curves"), tables.power_laws()],
        "Comparison": [figures("differences"), tables.rankings(on_data)],
        "Training error": [figures("training-error"), tables.outcomes(findings.training_errors)],
        "Swept keys": figures("against-"),
        "Measures": [figures("measure-"), tables.outcomes(findings.measures)],
        "Self-averaging": scaling,
        "Split ensembles": [figures("histograms"), tables.splits()],
        "Learning rate": [figures("rate-map"), tables.best_rates()],
        "Efficiency": [figures("efficiency", "efficiency-eg"), tables.efficiency()],
        "Networks": [figures("overlaps", "output-weights", "escape"), tables.escape()],
        "Theory": [tables.agreement(), tables.theory_notes()],
        "Failures": tables.troubles() or tag("p", "No trajectory failed or diverged."),
        "All points": tables.outcomes(findings.points),
        "Provenance": join(
            tag("p", origin),
            tag("pre", provenance.sweep),
            tag("pre", "\n".join(provenance.runs)) if provenance.runs else "",
        ),
    }
    return {title: body for title, parts in sections.items() if (body := join(parts))}


def embedded(figure: Figure, folder: Path) -> tuple[str, Html]:
    """Draws the figure into the folder, and gives its entry in `Images`."""
    caption = render(figure, folder)
    png = base64.b64encode((folder / f"{figure.name}.png").read_bytes()).decode()
    width = "wide" if len(figure.panels) > 1 else "single"
    image = tag("img", src=f"data:image/png;base64,{png}", alt=caption, class_=width)
    links = [join(" ", tag("a", k.upper(), href=f"{figure.name}.{k}")) for k in ("png", "pdf")]
    return figure.kind, tag("figure", image, tag("figcaption", caption, links))
