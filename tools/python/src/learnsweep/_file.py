"""Opening one results file."""

import contextlib
import hashlib
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray.backends import CachingFileManager, H5NetCDFStore

from ._handle import open_hdf5, open_netcdf, reaches_other_files
from ._lazy import Selection, lazy_variable
from ._stored import Stored
from ._types import Array, InputError, is_finished

#: The newest format. All earlier ones open too.
FORMAT_VERSION = 3
_REQUIRED = {
    "alpha": ("alpha",),
    "N": ("point",),
    "status": ("point", "replica"),
    "step": ("point", "alpha"),
    "q": ("point", "replica", "alpha"),
}


class _Incomplete(ValueError):
    """A dataset that every results file has is missing."""


def open_file(path: Path) -> xr.Dataset:
    """The file as a lazy Dataset, in which unfinished trajectories are NaN."""
    _check_header(path)
    try:
        with open_hdf5(path) as file:
            opener = partial(_open_unchanged, _contents(file), _first_run(file))
        manager = CachingFileManager(opener, str(path.absolute()), mode="r")
        try:
            raw = xr.open_dataset(
                H5NetCDFStore(manager, mode="r"),
                cache=False,
                decode_times=False,
                decode_timedelta=False,
            )
            raw.encoding["source"] = str(path.absolute())
            return _masked(raw, manager)
        except BaseException:
            manager.close()
            raise
    except InputError:
        raise
    except (OSError, ValueError, KeyError, RuntimeError, TypeError, AttributeError) as error:
        raise _explained(path, error) from error


def _open_unchanged(contents: str, first_run: str, path: str, mode: str) -> Any:
    """xarray opens the path again after `close` or a pickle, when another file may be there."""
    remedy = "Open it again, or call load() on a Dataset that has to outlast its file"
    if not Path(path).exists():
        raise InputError(f"{path} has been removed since this Dataset was opened. {remedy}")
    with open_hdf5(path) as file:
        if _contents(file) != contents or first_run not in ("", _first_run(file)):
            raise InputError(
                f"{path} has been overwritten or extended since this Dataset was opened. {remedy}"
            )
        by_name = reaches_other_files(file)
    return open_netcdf(path, by_name)


def _contents(file: h5py.File) -> str:
    """A digest of what the file is meant to hold, which stays the same while runs fill it."""
    shape = getattr(file.get("q"), "shape", None)
    described = [shape, *(file.attrs.get(name) for name in ("seed", "sweep", "quantities"))]
    return hashlib.sha256(ascii([str(part) for part in described]).encode()).hexdigest()


def _first_run(file: h5py.File) -> str:
    """What tells the file from another of the same sweep. It is empty until a run has begun."""
    line = np.asarray(file["runs"][0]).tolist() if "runs" in file else b""
    text = b"".join(line) if isinstance(line, list) else line
    return " ".join(re.findall(r"\b(?:id|started)=[\w:-]+", str(text)))


def _explained(path: Path, error: Exception) -> InputError:
    """Damage is the cause only if no other tool has had a hand in the file."""
    with contextlib.suppress(OSError, KeyError, RuntimeError), h5py.File(path) as file:
        if "_NCProperties" in file.attrs and isinstance(error, _Incomplete):
            return InputError(
                f"{path} was saved again by xarray or another netCDF tool, and {error}: "
                "open the original, or read this one with xarray.open_dataset"
            )
        if strangers := [name for name in file if _is_beyond_netcdf(file, name)]:
            return InputError(
                f"{path} has {', '.join(strangers)} added at its root, which xarray cannot read: "
                "move that into a group, with h5py's File.move"
            )
    return _damaged(path, error)


def _is_beyond_netcdf(file: h5py.File, name: str) -> bool:
    if not isinstance(file.get(name, getlink=True), h5py.HardLink):
        return file.get(name) is None
    member = file[name]
    if not isinstance(member, h5py.Dataset):
        return isinstance(member, h5py.Datatype)
    if member.shape is None or (member.is_scale and member.ndim > 1):
        return True
    return len({len(axis) > 0 for axis in member.dims}) > 1  # only some axes have names


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is damaged: {' '.join(str(error).split())}")


def _check_header(path: Path) -> None:
    """Refuses all but results files."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    try:
        with open_hdf5(path) as file:
            stated = np.ravel(file.attrs.get("format_version", [])).tolist()
            version = stated[0] if len(stated) == 1 and "sweep" in file.attrs else None
    except (OSError, KeyError, RuntimeError) as error:
        if "truncated file" in str(error):
            raise InputError(f"{path} is truncated: was it copied completely?") from error
        if "file signature not found" in str(error):
            raise InputError(f"{path} is not a learnsweep results file: it is not HDF5") from error
        raise _damaged(path, error) from error
    if not isinstance(version, int):
        raise InputError(f"{path} is an HDF5 file, but not a learnsweep results file")
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this package reads versions 1 to "
            f"{FORMAT_VERSION}: upgrade the package"
        )


def _masked(raw: xr.Dataset, manager: "CachingFileManager[Any]") -> xr.Dataset:
    for name, dims in _REQUIRED.items():
        if name not in raw.variables or raw.variables[name].dims != dims:
            raise _Incomplete(f"it has no dataset {name}({', '.join(dims)})")
    marks = raw.variables["status"]
    status = marks.data = Stored(manager, "status", marks)((slice(None), slice(None)))
    own = {"step", "checksum", *str(raw.attrs.get("quantities", "")).split()}
    replaced = {}
    for key, variable in raw.variables.items():
        if variable.dims == ("point",):
            variable.load()
            continue
        read: Callable[[Selection], Array] = (
            Stored(manager, str(key), variable) if key in own else partial(_read_added, variable)
        )
        if variable.dims[:2] == ("point", "replica") and variable.dtype.kind == "f":
            read = partial(_read_finished, read, status)
        elif key not in own:
            continue
        replaced[key] = lazy_variable(dict(variable.sizes), variable, read)
    if "theory_note" not in raw.variables:
        replaced["theory_note"] = xr.Variable("point", np.full(raw.sizes["point"], "", object))
    # Only the program can use the states, and their length would keep files from concatenating.
    masked = raw.assign(replaced).drop_dims("state_word", errors="ignore")
    masked.set_close(raw.close)
    return masked


def _read_added(variable: xr.Variable, selection: Selection) -> Array:
    return np.require(variable[selection].values, requirements="W")


def _read_finished(
    read: Callable[[Selection], Array], status: Array, selection: Selection
) -> Array:
    values = read(selection)
    values[~is_finished(status[selection[0]][:, selection[1]])] = np.nan
    return values
