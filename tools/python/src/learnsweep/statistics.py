"""Ensemble statistics over the replicas."""

import math
from collections.abc import Iterator

import numpy as np
import xarray as xr

from ._types import Array, Floats
from .point import BLOCK_VALUES, require_history
from .results import Status

_MEANINGS = {
    "n": "replicas with a finite value",
    "mean": "mean of the finite values",
    "sem": "standard error of the mean",
    "var": "unbiased variance",
    "var_sem": "standard error of the variance",
    "median": "median of the finite values",
}


def ensemble(ds: xr.Dataset, observable: str = "eg") -> xr.Dataset:
    """`n`, `mean`, `sem`, `var`, `var_sem` and `median` of an observable's finite values.

    `n_diverged`, `n_failed` and `n_pending` count each point's runs that these may lack, and
    `n_undefined` those that are done but have no finite value at that time. `theory` is the
    prediction, if the file has one. It takes a Dataset from `open`, `select` or
    `grid`, and reads it in blocks, so the file may be far larger than the memory.
    """
    require_history(ds, observable)
    variable = ds.variables[observable]
    dims = [dim for dim in variable.dims if dim != "replica"]
    shape = tuple(variable.sizes[dim] for dim in dims)
    columns = {name: np.empty(shape, int if name == "n" else float) for name in _MEANINGS}
    status = ds.variables["status"]
    done = status == Status.DONE.value
    undefined = np.empty(shape, int)
    for piece in _pieces(shape, variable.sizes["replica"]):
        box = dict(zip(dims, piece, strict=True))
        block = variable.isel(box).values
        lacking = xr.Variable(variable.dims, ~np.isfinite(block))
        undefined[piece] = (lacking & done.isel(box, missing_dims="ignore")).sum("replica").values
        for name, values in moments(np.moveaxis(block, variable.dims.index("replica"), -1)).items():
            columns[name][piece] = values

    data = {
        name: xr.Variable(dims, columns[name], {"long_name": _MEANINGS[name]}) for name in columns
    }
    data["n_undefined"] = xr.Variable(dims, undefined)
    for kind in (Status.DIVERGED, Status.FAILED, Status.PENDING):
        data[f"n_{kind.name.lower()}"] = (status == kind.value).sum("replica")
    if f"theory_{observable}" in ds.variables:
        data["theory"] = ds.variables[f"theory_{observable}"].compute()
    coords = {name: c.variable for name, c in ds.coords.items() if set(c.dims) <= set(dims)}
    return xr.Dataset(data, coords, {"observable": observable})


def _pieces(shape: tuple[int, ...], replicas: int) -> Iterator[tuple[slice, ...]]:
    """Cuts an array into boxes that fit a block together with all their replicas."""
    if not shape:
        yield ()
        return
    rows = BLOCK_VALUES // max(1, math.prod(shape[1:]) * replicas)
    for start in range(0, shape[0], max(rows, 1)):
        if rows:
            yield (slice(start, start + rows), *[slice(None)] * len(shape[1:]))
        else:
            yield from ((slice(start, start + 1), *rest) for rest in _pieces(shape[1:], replicas))


def moments(samples: Floats) -> dict[str, Array]:
    """The statistics of `ensemble`, along the last axis."""
    if samples.shape[-1] == 0:
        samples = np.full((*samples.shape[:-1], 1), np.nan)
    ordered = np.array(samples, dtype=float, order="C")
    ordered[np.isinf(ordered)] = np.nan
    ordered.sort(axis=-1)  # NaN goes last
    missing = np.isnan(ordered)
    n = ordered.shape[-1] - missing.sum(axis=-1, keepdims=True)
    median = (
        np.take_along_axis(ordered, (n - 1) // 2, -1) + np.take_along_axis(ordered, n // 2, -1)
    ) / 2
    with np.errstate(all="ignore"):
        ordered -= median
        ordered[missing] = 0
        offset = ordered.sum(axis=-1, keepdims=True) / n
        ordered -= offset
        ordered[missing] = 0
        ordered *= ordered
        var = np.where(n > 1, ordered.sum(axis=-1, keepdims=True) / (n - 1), np.nan)
        ordered *= ordered
        fourth = ordered.sum(axis=-1, keepdims=True) / n
        found = {
            "n": n,
            "mean": median + offset,
            "sem": np.sqrt(var / n),
            "var": var,
            "var_sem": np.sqrt((fourth - var**2 * (n - 3) / (n - 1)) / n),
            "median": median,
        }
    return {name: values[..., 0] for name, values in found.items()}
