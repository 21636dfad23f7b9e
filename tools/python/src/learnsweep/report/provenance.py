"""Where the results came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr


@dataclass(frozen=True)
class Provenance:
    """`file` names all of the `files`, `seed` has their seeds, and `selection` the user's."""

    file: str
    files: list[str]
    seed: str
    sweep: str
    runs: list[str]
    selection: str


def read_provenance(ds: xr.Dataset, paths: Sequence[Path], selection: str) -> Provenance:
    runs = np.ravel(ds["runs"].values).tolist() if "runs" in ds.variables else []
    files = [path.name for path in paths]
    if len(set(files)) < len(files):
        files = list(dict.fromkeys(map(str, paths)))
    return Provenance(
        file=" + ".join(files),
        files=files,
        seed=", ".join(str(ds.attrs.get("seed", "")).split()),
        sweep=as_text(ds.attrs["sweep"]),
        runs=[text for run in runs if (text := as_text(run))],
        selection=selection,
    )


def as_text(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text.partition("\0")[0].strip()
