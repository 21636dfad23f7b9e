"""Where the results came from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from .._types import InputError, ProgramError
from ..driver.program import EXIT_ERROR, argument, call


@dataclass(frozen=True)
class Provenance:
    """`file` names all of the `files`, `seed` has their seeds, and `selection` the user's.

    `unchecked` has a sentence for each file whose values could not all be checked for damage.
    """

    file: str
    files: list[str]
    seed: str
    sweep: str
    runs: list[str]
    selection: str
    unchecked: list[str]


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
        unchecked=[
            f"The values of {name} {doubt}."
            for name, path in zip(files, dict.fromkeys(paths), strict=True)
            if (doubt := _check_values(path))
        ],
    )


def _check_values(path: Path) -> str:
    """Why the program cannot vouch for them; empty if it does. Raises InputError for damage."""
    try:
        arguments = ("status", argument(path), "--verify", "--json")
        status = json.loads(call(*arguments, quiet=True, accepted=[EXIT_ERROR]))
    except (InputError, ProgramError) as error:
        if " is damaged at " in str(error):
            raise InputError(str(error)) from error
        return f"could not be checked for damage: {str(error).partition('. ')[0].rstrip('.')}"
    except (OSError, ValueError) as error:
        return f"could not be checked for damage: {error}"
    if damaged := [entry["point"] for entry in status["damaged"]]:
        raise InputError(
            f"{path} is damaged at {len(damaged):,} of its points, first at point {damaged[0]}. "
            "`learnsweep status --verify` names them, and `learnsweep rerun` computes them again"
        )
    if not status["fully_checked"]:
        return "could not all be checked for damage, since format version 1 has no checksums"
    return ""


def as_text(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text.partition("\0")[0].strip()
