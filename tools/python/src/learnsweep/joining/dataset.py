"""Builds the joined Dataset, which reads from its files only what is asked for."""

import math
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from .._lazy import Selection, lazy_variable
from .._types import BOOKKEEPING, Array, InputError, Status
from ..keys import holds_numbers, key_columns
from ..rounding import typed
from .matching import match_points
from .pooling import Axes, Copy, Pool, Source, lay_out, pool

_NAME_LISTS = ("keys", "quantities", "record", "measure", "own_keys", "derived_keys")


def join(files: dict[str, xr.Dataset]) -> xr.Dataset:
    """One Dataset of all the files, which are given by name. Closing it closes them."""
    for name, ds in files.items():
        if "seed" in ds.coords:
            raise InputError(f"{name} is a saved copy of several files: join the originals")
    models = _variables(files)
    axes, sources = lay_out(files)
    pools = [pool(match, sources, axes) for match in match_points(list(files.values()))]
    _warn_of_unequal_runs(pools)

    keys = dict.fromkeys(name for ds in files.values() for name in key_columns(ds))
    labels = {
        "point": np.arange(len(pools)),
        "replica": np.arange(axes.seeds.size),
        "alpha": axes.alpha,
    }
    coords = {name: xr.Variable(name, labels[name], _attributes(models[name])) for name in labels}
    coords["seed"] = xr.Variable("replica", axes.seeds, {"long_name": "seed of the replica"})
    coords["replica_in_seed"] = xr.Variable(
        "replica", axes.numbers, {"long_name": "number of the replica in its own file"}
    )
    for name in keys:
        coords[name] = _column([point.keys.get(name) for point in pools], models[name])

    made = _made_afresh(pools, sources, axes)
    data = {}
    for name, variables in models.items():
        dims = variables[0].dims
        if name in coords or name in (*BOOKKEEPING, "interruptions"):
            continue
        if name in made:
            data[name] = xr.Variable(dims, made[name], _attributes(variables))
        elif dims == ("point",):
            data[name] = _column([_first_value(point, name) for point in pools], variables)
        elif dims[:1] == ("point",) and variables[0].dtype.kind == "f":
            # A file with the longest `unit` may lack this matrix.
            sizes = {dim: max(ds.sizes.get(dim, 0) for ds in files.values()) for dim in dims}
            sizes |= {dim: labels[dim].size for dim in labels if dim in dims}
            data[name] = lazy_variable(
                sizes, variables[0], partial(_read, name, sizes, pools, axes)
            )
            data[name].attrs = _attributes(variables)
    data["source_points"] = xr.Variable(
        "point",
        np.array([_origin(point.copies) for point in pools], object),
        {"long_name": "the files that have the point, and its number in each"},
    )
    joined = xr.Dataset(data, coords, _file_attributes(files))
    joined.set_close(partial(_close, list(files.values())))
    return joined


def _close(files: Iterable[xr.Dataset]) -> None:
    for ds in files:
        ds.close()


def _variables(files: dict[str, xr.Dataset]) -> dict[str, list[xr.Variable]]:
    """The variables of each name, which must mean the same in all files."""
    found: dict[str, list[xr.Variable]] = {}
    meanings: dict[str, tuple[str, str]] = {}
    for file, ds in files.items():
        for key, variable in ds.variables.items():
            name = str(key)
            if not {"point", "replica", "alpha", "run"} & set(variable.dims):
                continue
            meaning = _meaning(variable)
            first_file, first = meanings.setdefault(name, (file, meaning))
            if meaning != first:
                raise InputError(
                    f"{name} is {first} in {first_file}, but {meaning} in {file}: "
                    "open these files separately"
                )
            found.setdefault(name, []).append(variable)
    return found


def _meaning(variable: xr.Variable) -> str:
    if "formula" in variable.attrs:
        return f"`{variable.attrs['formula']}`"
    kind = "a number" if holds_numbers(variable) else "text"
    return f"{kind} for each {', '.join(map(str, variable.dims))}"


def _attributes(variables: Sequence[xr.Variable]) -> dict[Any, Any]:
    return {name: value for v in reversed(variables) for name, value in v.attrs.items()}


def _column(values: Sequence[Any], like: Sequence[xr.Variable]) -> xr.Variable:
    """None stands for a missing value."""
    if kinds := [variable.dtype.kind for variable in like if variable.dtype.kind in "OSU"]:
        texts = [typed(value) if isinstance(value, float) else value or "" for value in values]
        column = np.array(texts, kinds[0])
    else:
        column = np.array([math.nan if value is None else value for value in values])
    return xr.Variable("point", column, _attributes(like))


def _first_value(point: Pool, name: str) -> object:
    copies = point.theory_copies if name.startswith("theory_") else point.copies
    values = (copy.value(name) for copy in copies)
    return next((value for value in values if value is not None and value != ""), None)


def _origin(copies: Sequence[Copy]) -> str:
    return "; ".join(f"{copy.source.name}, point {copy.position}" for copy in copies)


def _made_afresh(pools: Sequence[Pool], sources: Sequence[Source], axes: Axes) -> dict[str, Array]:
    """The datasets that describe the joined points, and cannot be taken from any one file."""
    status = np.array([point.status for point in pools])
    examples = np.outer([point.keys["N"] for point in pools], axes.alpha)
    step = np.floor(examples + 0.5).astype(np.int64)
    for row, point in zip(step, pools, strict=True):
        for copy in point.copies:
            row[copy.times >= 0] = copy.value("step")[copy.times[copy.times >= 0]]
    ends = np.append(axes.alpha[:-1], math.inf)
    logs = [source.ds["runs"].values.ravel() for source in sources if "runs" in source.ds]
    return {
        "status": status,
        "step": step,
        "replicas": (status != Status.NOT_REQUESTED.value).sum(axis=1),
        "alpha_max": ends[[max(point.last_time, 0) for point in pools]],
        "revision": np.array([point.revision for point in pools]),
        "theory_status": np.array(
            [any(copy.value("theory_status") for copy in point.copies) for point in pools], np.int8
        ),
        "runs": np.array([*dict.fromkeys(line for log in logs for line in log if line)], object),
    }


def _read(
    name: str, sizes: dict[Any, int], pools: Sequence[Pool], axes: Axes, selection: Selection
) -> Array:
    points, *wanted = (np.arange(n)[s] for n, s in zip(sizes.values(), selection, strict=True))
    values = np.full((points.size, *(indices.size for indices in wanted)), np.nan)
    for block, point in zip(values, (pools[number] for number in points), strict=True):
        for copy in point.theory_copies if name.startswith("theory_") else point.copies:
            variable = copy.source.ds.variables.get(name)
            if variable is None:
                continue
            maps = {"replica": copy.replicas, "alpha": copy.times}
            stored = [
                maps[dim][indices] if dim in maps else np.where(indices < size, indices, -1)
                for indices, (dim, size) in zip(wanted, [*variable.sizes.items()][1:], strict=True)
            ]
            places = [np.flatnonzero(indices >= 0) for indices in stored]
            if all(place.size for place in places):
                chosen = (_simplest(indices[indices >= 0]) for indices in stored)
                found = variable[(copy.position, *chosen)].values
                earlier = block[np.ix_(*places)]
                block[np.ix_(*places)] = np.where(np.isnan(earlier), found, earlier)
        if name == "alpha_stop" and point.shortened:
            # A run ends at a whole number of examples, which may be just after its last time.
            size = float(point.keys["N"])
            last_step = math.floor(axes.alpha[point.last_time] * size + 0.5)
            block[block * size > last_step + 0.5] = np.nan
    return values


def _simplest(indices: Array) -> slice | Array:
    """HDF5 reads a slice far faster than a list."""
    return slice(indices[0], indices[-1] + 1) if (np.diff(indices) == 1).all() else indices


def _file_attributes(files: dict[str, xr.Dataset]) -> dict[str, Any]:
    def words(name: str) -> dict[str, None]:
        return dict.fromkeys(
            w for ds in files.values() for w in str(ds.attrs.get(name, "")).split()
        )

    attributes: dict[str, Any] = {"format": "learnsweep results", "files": "\n".join(files)}
    attributes["format_version"] = max(ds.attrs["format_version"] for ds in files.values())
    for name in ("seed", *_NAME_LISTS):
        attributes[name] = " ".join(words(name))
    if attributes["seed"].isdigit():
        attributes["seed"] = np.uint64(attributes["seed"])
    attributes["omit"] = " ".join(
        n for n in words("omit") if all(n not in ds for ds in files.values())
    )
    attributes["sweep"] = "\n---\n".join(
        f"# {name}\n{str(ds.attrs['sweep']).strip()}" for name, ds in files.items()
    )
    return attributes


def _warn_of_unequal_runs(pools: Sequence[Pool]) -> None:
    causes = {
        "have replicas that were recorded at different times. A replica is NaN at the times that "
        "it lacks, so a mean is over fewer replicas there": [p for p in pools if p.uneven],
        "have `until`, and runs of different lengths. Each ends with its shortest run, so that "
        "all its runs had the same time in which to stop": [p for p in pools if p.shortened],
        "have results that an earlier release got wrong, beside correct ones. Only the correct "
        "ones are taken": [p for p in pools if p.left_out],
    }
    for cause, affected in causes.items():
        if affected:
            warnings.warn(
                f"{len(affected)} of the {len(pools)} joined points {cause}. "
                f"The first is {_origin(affected[0].left_out or affected[0].copies)}",
                stacklevel=4,
            )
