"""Opening results files."""

import contextlib
import os
from collections.abc import Iterable

import xarray as xr

from ._file import FORMAT_VERSION, open_file
from ._paths import expanded
from ._status import Status, is_finished
from ._types import PathLike
from .errors import InputError
from .joining import BOOKKEEPING, join

__all__ = [
    "BOOKKEEPING",
    "FORMAT_VERSION",
    "InputError",
    "Status",
    "is_finished",
    "measures",
    "omitted",
    "open",
]


def measures(ds: xr.Dataset) -> dict[str, str]:
    """The formulas of the sweep's own observables, by name."""
    names = str(ds.attrs.get("measure", "")).split()
    return {name: str(ds[name].attrs.get("formula", "")) for name in names if name in ds}


def omitted(ds: xr.Dataset) -> list[str]:
    """The matrices that the sweep did not store."""
    return str(ds.attrs.get("omit", "")).split()


def open(path: PathLike | Iterable[PathLike]) -> xr.Dataset:
    """The results file as a lazy Dataset, in which unfinished trajectories are NaN.

    Given several paths, it joins their points and pools the replicas of different seeds. A
    trajectory that is in several files counts once.

    `status` is read once, here. A running job marks a trajectory only after its data is on disk,
    so the Dataset is a consistent snapshot. Open the file again to see later work.

    Raises InputError if a file is missing, damaged or not a results file, or if the files give
    one name two meanings.
    """
    several = isinstance(path, Iterable) and not isinstance(path, str | bytes | xr.Dataset)
    paths = []
    for given in path if several else [path]:  # type: ignore[union-attr]
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"got a {type(given).__name__}: pass the path of a results file")
        paths.append(expanded(given))
    if not paths:
        raise InputError("the list of results files is empty")
    if len(paths) == 1:
        return open_file(paths[0])
    with contextlib.ExitStack() as opened:
        joined = join({str(p): opened.enter_context(open_file(p)) for p in dict.fromkeys(paths)})
        opened.pop_all()
    return joined
