"""Writes the report's files."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from .. import results
from .._paths import PathLike, expanded
from .._types import InputError
from ..audit import read_audit
from ..keys import find_key, select
from ..plot.frame import Frame, Unpack, View
from ..point import STOP, points, points_with, require_history
from .figures import make_figures
from .findings import analyse, json_pieces
from .kinds import choose_kinds
from .page import embedded, page
from .provenance import read_provenance
from .workers import Workers


def write_report(
    path: PathLike | Iterable[PathLike],
    folder: PathLike,
    audit: PathLike | None = None,
    *,
    where: Mapping[str, object] | None = None,
    observable: str | None = None,
    against: str | None = None,
    workers: int | None = None,
    quiet: bool = False,
    **view: Unpack[View],
) -> Path:
    """Writes the report on one or several results files into `folder`, and returns its page.

    `where` chooses the points, as `select` does. `observable` takes the place of the error in the
    headlines, tables and figures. It is drawn against the swept keys, or only the key `against`.
    The scales and limits apply to the figure against that key, or else to the curves. With a
    `size`, each panel is a figure.
    `workers` is the number of processes, and `quiet` hides the progress bar.

    The program checks the values first. If they are damaged, this raises InputError.
    """
    team = Workers(workers, quiet)
    paths, folder = results.paths_of(path), expanded(folder)
    audits = None if audit is None else read_audit(audit)
    with results.open(paths) as whole:
        if not whole.sizes["point"]:
            raise InputError(f"{paths[0]} holds no points")
        members = points(select(whole, **where) if where else whole)
        if Frame(**view).labels is not None:
            raise InputError("labels are for a single figure: draw it with learnsweep.plot")
        if observable == STOP:
            require_history(whole, STOP)
        elif observable is not None:
            points_with(members, observable)
        if against is not None:
            against = find_key([point.keys for point in members], against)
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is not a folder: name another with -o")
        provenance = read_provenance(whole, paths, _selection(where or {}))
        folder.mkdir(parents=True, exist_ok=True)
        findings = analyse(members, audits, team, observable)
        kinds = choose_kinds(members, findings, observable, against, view)
        figures = make_figures(kinds, members, view)
        files = [f"{figure.name}.{kind}" for figure in figures for kind in ("png", "pdf")]
        images = team.run("drawing", [partial(embedded, figure, folder) for figure in figures])
        html = page(members, findings, images, provenance)
    _remove_earlier_figures(folder, keep=files)
    with (folder / "findings.json").open("w", encoding="utf-8") as file:
        file.writelines(json_pieces(findings, provenance, files))
    (folder / "index.html").write_text(html, encoding="utf-8", errors="replace")
    return folder / "index.html"


def _selection(where: Mapping[str, object]) -> str:
    return "; ".join(
        f"{key} = {', '.join(map(str, value)) if isinstance(value, list) else value}"
        for key, value in where.items()
    )


def _remove_earlier_figures(folder: Path, keep: list[str]) -> None:
    """A figure of an earlier report must not pass for one of this. Users' own files stay."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        text = (folder / "findings.json").read_bytes()
        earlier = json.loads(text, object_hook=lambda entry: entry.get("figures"))  # keeps no more
        for file in folder.iterdir():
            if file.suffix in (".png", ".pdf") and file.name in earlier and file.name not in keep:
                file.unlink()
