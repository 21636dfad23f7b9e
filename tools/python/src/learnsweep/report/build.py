"""Writes the report's files."""

import contextlib
import json
import os
from pathlib import Path

from .. import results
from ..audit import read_audit
from ..point import points
from .figures import choose_figures, render
from .findings import analyse, to_json
from .page import page
from .provenance import read_provenance


def write_report(
    path: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    audit: str | os.PathLike[str] | None = None,
) -> Path:
    """Writes the report on the results file `path` into `folder`, and returns its page."""
    folder = Path(folder)
    audits = None if audit is None else read_audit(audit)
    with results.open(path) as ds:
        members = points(ds)
        if not members:
            raise results.InputError(f"{path} holds no points")
        if folder.exists() and not folder.is_dir():
            raise results.InputError(f"{folder} is not a folder: name another with -o")
        folder.mkdir(parents=True, exist_ok=True)
        provenance = read_provenance(ds, Path(path))
        findings = analyse(members, audits)
        figures = choose_figures(members, findings)
        images = [render(figure, folder) for figure in figures]
        html = page(members, findings, images, provenance)
    files = [f"{figure.name}.{kind}" for figure in figures for kind in ("png", "pdf")]
    _remove_earlier_figures(folder, keep=files)
    (folder / "findings.json").write_text(to_json(findings, provenance, files), encoding="utf-8")
    (folder / "index.html").write_text(html, encoding="utf-8", errors="replace")
    return folder / "index.html"


def _remove_earlier_figures(folder: Path, keep: list[str]) -> None:
    """A figure of an earlier report must not pass for one of this. Users' own files stay."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        earlier = json.loads((folder / "findings.json").read_bytes())["figures"]
        for file in folder.iterdir():
            if file.suffix in (".png", ".pdf") and file.name in earlier and file.name not in keep:
                file.unlink()
