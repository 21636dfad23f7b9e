"""Where a results file came from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr


@dataclass(frozen=True)
class Provenance:
    file: str
    seed: str
    sweep: str
    runs: list[str]


def read_provenance(ds: xr.Dataset, path: Path) -> Provenance:
    runs = np.ravel(ds["runs"].values).tolist() if "runs" in ds.variables else []
    return Provenance(
        file=path.name,
        seed=str(ds.attrs.get("seed", "")),
        sweep=as_text(ds.attrs["sweep"]),
        runs=[text for run in runs if (text := as_text(run))],
    )


def as_text(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text.partition("\0")[0].strip()
