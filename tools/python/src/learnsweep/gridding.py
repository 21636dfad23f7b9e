"""From the file's list of points to one dimension for each swept key."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ._lazy import Selection, lazy_variable
from ._types import Array, InputError, Keys, Status
from .keys import grouped, key_table, shared_keys, sort_order, swept_keys
from .rounding import typed

_MOST_CELLS = 10**7


def grid(ds: xr.Dataset) -> xr.Dataset:
    """The same data, still lazy, with the swept keys as dimensions in place of `point`.

    A point is repeated along a key that it does not use, as `bayes-scalar` is along `eta`. Cells
    that no point fills are NaN, with `point` -1 and `status` 4. The other keys remain as
    coordinates. It also takes what `ensemble` returns.
    """
    table = key_table(ds)
    names = swept_keys(table)
    axes = {name: _axis(table, names, name) for name in names}
    sizes = {name: len(values) for name, values in axes.items()}
    if math.prod(sizes.values()) > _MOST_CELLS:
        raise InputError(
            f"a grid over {', '.join(names)} would have {math.prod(sizes.values())} cells for "
            f"{len(table)} points: narrow it with learnsweep.select first"
        )
    positions = _positions(table, axes)
    constant = shared_keys(table) if table else {}

    def spread(name: Any, variable: xr.Variable) -> xr.Variable:
        if "point" not in variable.dims:
            return variable
        if name in constant:
            return variable.to_base_variable()[0]
        variable = variable.to_base_variable().transpose("point", ...)
        read = partial(_gather, variable, positions, _filler(name, variable))
        rest = {dim: size for dim, size in variable.sizes.items() if dim != "point"}
        gathered = lazy_variable({**sizes, **rest}, variable, read)
        return gathered if rest else gathered.load()

    used = {name for keys in table for name in keys}
    coords = {
        name: spread(name, coord.variable)
        for name, coord in ds.coords.items()
        if name not in axes and (name in used or name == "point" or coord.dims != ("point",))
    }
    for name, values in axes.items():
        if any(isinstance(value, str) for value in values):
            ticks = [typed(v) if isinstance(v, float) else v or "" for v in values]
        else:
            ticks = [math.nan if v is None else v for v in values]
        coords[name] = xr.Variable(name, ticks, ds[name].attrs)
    data = {name: spread(name, array.variable) for name, array in ds.data_vars.items()}
    return xr.Dataset(data, coords, ds.attrs)


def _axis(table: Sequence[Keys], names: Sequence[str], name: str) -> list[Any]:
    """The key's values. None ends them where leaving the key out is a choice, as for `confine`."""
    values: list[Any] = [v for _, v in sorted({sort_order(k, name) for k in table if name in k})]
    alike = grouped(table, lambda keys: tuple(keys.get(other) for other in names if other != name))
    is_choice = any(len({name in keys for keys in rows}) == 2 for rows in alike.values())
    return [*values, None] if is_choice else values


def _positions(table: Sequence[Keys], axes: dict[str, list[Any]]) -> Array:
    """For each cell, the position of its point, or -1."""
    places = {name: {v: i for i, v in enumerate(values)} for name, values in axes.items()}
    positions = np.full([len(values) for values in axes.values()], -1)
    # Repeated points go in first, so that none covers a point that names the cell exactly.
    for position in sorted(range(len(table)), key=lambda p: sum(n in table[p] for n in axes)):
        keys = table[position]
        positions[tuple(places[n].get(keys.get(n), slice(None)) for n in axes)] = position
    return positions


def _filler(name: Any, variable: xr.Variable) -> Any:
    if name == "status":
        return Status.NOT_REQUESTED.value
    if name == "n" or str(name).startswith("n_"):
        return 0
    return {"f": math.nan, "c": math.nan, "i": -1, "u": 0, "b": False}.get(variable.dtype.kind, "")


def _gather(variable: xr.Variable, positions: Array, filler: Any, selection: Selection) -> Array:
    rest = selection[positions.ndim :]
    for axis, chosen in enumerate(selection[: positions.ndim]):
        positions = positions[(slice(None),) * axis + (chosen,)]
    filled = positions >= 0
    needed, places = np.unique(positions[filled], return_inverse=True)
    source = variable[(needed if needed.size else slice(0, 0), *rest)]
    values = np.full(positions.shape + source.shape[1:], filler, dtype=variable.dtype)
    if needed.size:
        values[filled] = source.values[places]
    return values
