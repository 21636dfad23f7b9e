"""Ensemble statistics over the replicas."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr

from ._types import Array, Floats
from .point import BLOCK_VALUES, STOP, require_history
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
    `n_undefined` those that are done but have no finite value at that time. Under `until`,
    `n_stopped` counts those that had stopped, and the statistics are of the runs that remain.
    `theory` is the prediction, if the file has one. It takes a Dataset from `open`, `select` or
    `grid`, and reads it in blocks, so the file may be far larger than the memory.

    For `alpha_stop`, a run that never stopped counts as later than all others. The point then has
    no mean or variance, and a median only if most runs stopped. It has neither if a run failed.
    """
    require_history(ds, observable)
    variable = ds.variables[observable]
    dims = [dim for dim in variable.dims if dim != "replica"]
    shape = tuple(variable.sizes[dim] for dim in dims)
    columns = {name: np.empty(shape, int if name == "n" else float) for name in _MEANINGS}
    status = ds.variables["status"]
    done = status == Status.DONE.value
    undefined, stopped = np.empty(shape, int), np.zeros(shape, int)
    for piece in _pieces(shape, variable.sizes["replica"]):
        box = dict(zip(dims, piece, strict=True))
        block = variable.isel(box).values
        lacking = xr.Variable(variable.dims, ~np.isfinite(block))
        lacking_done = lacking & done.isel(box, missing_dims="ignore")
        if STOP in ds.variables:
            ended = ds.variables[STOP].isel(box, missing_dims="ignore").notnull()
            stopped[piece] = (lacking_done & ended).sum("replica").values
        undefined[piece] = lacking_done.sum("replica").values - stopped[piece]
        samples = np.moveaxis(block, variable.dims.index("replica"), -1)
        found = moments(samples)
        if observable == STOP:
            finished = (done | (status == Status.DIVERGED.value)).isel(box).sum("replica")
            found = _censored(found, samples, finished.values)
            failed = (status == Status.FAILED.value).isel(box).any("replica").values
            found |= {name: np.where(failed, np.nan, found[name]) for name in found if name != "n"}
        for name, values in found.items():
            columns[name][piece] = values

    data = {
        name: xr.Variable(dims, columns[name], {"long_name": _MEANINGS[name]}) for name in columns
    }
    data["n_undefined"] = xr.Variable(dims, undefined)
    if STOP in ds.variables and observable != STOP:
        data["n_stopped"] = xr.Variable(dims, stopped)
    for kind in (Status.DIVERGED, Status.FAILED, Status.PENDING):
        data[f"n_{kind.name.lower()}"] = (status == kind.value).sum("replica")
    if f"theory_{observable}" in ds.variables:
        data["theory"] = ds.variables[f"theory_{observable}"].compute()
    coords = {name: c.variable for name, c in ds.coords.items() if set(c.dims) <= set(dims)}
    return xr.Dataset(data, coords, {"observable": observable})


def _censored(found: dict[str, Array], times: Floats, runs: Array) -> dict[str, Array]:
    """The statistics of the stopping times, of which only `n` among the `runs` are known."""
    known = {name: np.where(found["n"] == runs, values, np.nan) for name, values in found.items()}
    ordered = np.sort(times, axis=-1)  # NaN goes last
    middle = np.stack([(runs - 1) // 2, runs // 2], axis=-1)
    return known | {"n": found["n"], "median": np.take_along_axis(ordered, middle, -1).mean(-1)}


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


def moments_of_each(samples: Sequence[Floats]) -> list[dict[str, float]]:
    """`moments` of several samples, which are much cheaper together if they are small."""
    longest = max((each.size for each in samples), default=0)
    if len(samples) > 1 and longest * len(samples) > BLOCK_VALUES // 64:
        return [found for each in samples for found in moments_of_each([each])]
    padded = np.full((len(samples), longest), np.nan)
    for row, each in zip(padded, samples, strict=True):
        row[: each.size] = each
    columns = {name: values.tolist() for name, values in moments(padded).items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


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
