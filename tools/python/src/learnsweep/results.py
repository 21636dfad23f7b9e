"""Opening results files."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

import xarray as xr

from ._file import open_file
from ._paths import PathLike, expanded
from ._types import InputError
from .joining.dataset import join


def paths_of(given: PathLike | Iterable[PathLike]) -> list[Path]:
    """One results file or several, as a list."""
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes | xr.Dataset)
    paths = []
    for path in given if several else [given]:  # type: ignore[union-attr]
        if not isinstance(path, str | os.PathLike):
            # A Dataset cannot stand for its file, since it may be only a selection from it.
            hint = ', which is ds.encoding["source"]' if isinstance(path, xr.Dataset) else ""
            raise InputError(f"got a {type(path).__name__}: pass the path of a results file{hint}")
        paths.append(expanded(path))
    if not paths:
        raise InputError("the list of results files is empty")
    return paths


def open(path: PathLike | Iterable[PathLike]) -> xr.Dataset:
    """The results file as a lazy Dataset, in which unfinished trajectories are NaN.

    Given several paths, it joins their points and pools the replicas of different seeds. A
    trajectory that is in several files counts once.

    `status` is read once, here. A running job marks a trajectory only after its data is on disk,
    so the Dataset is a consistent snapshot. Open the file again to see later work.

    It reads every format version, a complete copy that xarray has saved, and a file to which you
    have added datasets or attributes. It ignores groups, and does not test the checksums.

    Raises InputError if a file is missing, damaged or not a results file, or if the files give
    one name two meanings.
    """
    paths = paths_of(path)
    if len(paths) == 1:
        return open_file(paths[0])
    with contextlib.ExitStack() as opened:
        joined = join({str(p): opened.enter_context(open_file(p)) for p in dict.fromkeys(paths)})
        opened.pop_all()
    return joined
