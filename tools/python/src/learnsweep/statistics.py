"""Ensemble statistics over the replicas."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr

from ._types import Array, Floats, Status
from .observables import default_in
from .point import BLOCK_VALUES, STOP, require_history

# When the tails decide. The program's src/store/sample.cpp has the same numbers, and the reasons.
_FEWEST_JUDGED = 8
_LOPSIDED, _FEW_CARRIERS, _FEW_EVENTS = 4, 16, 6
_LONE_CARRIERS, _LONE_SHARE = 3, 1 / 16
_ROUNDING = 1e-11
#: A variance feels milder tails than a mean does, if they are longer than a normal law's.
_SKEWED, _FEW_SQUARES = 2.2, 64
#: Few runs understate the scatter of their own variance. This over n is added to its share.
_SMALL_SAMPLE = 7

_MEANINGS = {
    "n": "replicas with a finite value",
    "mean": "mean of the finite values",
    "sem": "standard error of the mean",
    "var": "unbiased variance",
    "var_sem": "standard error of the variance",
    "median": "median of the finite values",
    "heavy_tail": "a few runs carry the sums, so there are no errors: add replicas",
}
_TYPES = {"n": int, "heavy_tail": bool}


def ensemble(
    ds: xr.Dataset, observable: str | None = None, *, remaining: bool = False
) -> xr.Dataset:
    """`n`, `mean`, `sem`, `var`, `var_sem` and `median` of an observable's finite values.

    All but `n` are NaN once a run has stopped or diverged, since the rest are no fair sample.
    With `remaining`, they are those of the rest. The errors are NaN where `heavy_tail` is set,
    and `var_sem` is also for a milder tail.

    `n_diverged`, `n_failed` and `n_pending` count each point's runs that these may lack,
    `n_stopped` those that `until` had ended by that time, and `n_undefined` those that are done but
    have no finite value for another reason. `theory` is the prediction, if the file has one. It
    takes a Dataset from `open`, `select` or `grid`, and reads it in blocks, so the file may be far
    larger than the memory.

    For `alpha_stop`, a run that never stopped counts as later than all others. The point then has
    no mean or variance, and a median only if most runs stopped. It has neither if a run failed.
    """
    observable = default_in(ds) if observable is None else observable
    require_history(ds, observable)
    variable = ds.variables[observable]
    dims = [dim for dim in variable.dims if dim != "replica"]
    shape = tuple(variable.sizes[dim] for dim in dims)
    columns: dict[str, Array] = {
        name: np.empty(shape, _TYPES.get(name, float)) for name in _MEANINGS
    }
    status = ds.variables["status"]
    done, diverged = status == Status.DONE.value, status == Status.DIVERGED.value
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
            runs = (done | diverged).isel(box).sum("replica").values
            failed = (status == Status.FAILED.value).isel(box).any("replica").values
            unfair = failed | (found["n"] < runs)
            median = np.where(failed, np.nan, _censored_median(samples, runs))
            found = _withheld(found, unfair) | {"median": median}
        elif not remaining:
            lost = (lacking & diverged.isel(box, missing_dims="ignore")).any("replica").values
            found = _withheld(found, lost | (stopped[piece] > 0))
        for name, column in columns.items():
            column[piece] = found[name]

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


def _withheld(found: dict[str, Array], where: Array) -> dict[str, Array]:
    return found | {n: np.where(where, np.nan, found[n]) for n in _MEANINGS if n not in _TYPES}


def _censored_median(times: Floats, runs: Array) -> Floats:
    ordered = np.sort(times, axis=-1)  # NaN goes last
    middle = np.stack([(runs - 1) // 2, runs // 2], axis=-1)
    median: Floats = np.take_along_axis(ordered, middle, -1).mean(-1)
    return median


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
    """The statistics of `ensemble` and the `skewness`, of the finite values on the last axis."""
    empty = np.full((*samples.shape[:-1], 1), np.nan)
    ordered = np.array(samples if samples.shape[-1] else empty, dtype=float, order="C")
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
        # In units of the widest deviation, no power overflows.
        unit = np.maximum(np.abs(ordered).max(axis=-1, keepdims=True), np.finfo(float).tiny)
        ordered /= unit
        offset, reach = (x.sum(axis=-1, keepdims=True) / n for x in (ordered, np.abs(ordered)))
        ordered -= offset
        ordered[missing] = 0
        squares = ordered * ordered
        second, third, fourth = (
            np.einsum("...i,...i", a, b)[..., None] / n
            for a, b in ((ordered, ordered), (ordered, squares), (squares, squares))
        )
        var = np.where(n > 1, second * n / (n - 1), np.nan)
        carriers = n * second**2 / fourth
        # How many times further out the values on one side of the median lie than the others.
        lopsided = (reach + np.abs(offset)) / np.maximum(reach - np.abs(offset), 0)
        is_judged = (n >= _FEWEST_JUDGED) & (unit > _ROUNDING * np.abs(median))
        lone = np.minimum(_LONE_CARRIERS, _LONE_SHARE * n)
        few = np.select(
            [np.isinf(lopsided), lopsided > _LOPSIDED], [_FEW_EVENTS, _FEW_CARRIERS], lone
        )
        heavy = is_judged & (carriers < few)
        long = is_judged & (carriers < np.minimum(n / 3, _FEW_SQUARES)) & (lopsided > _SKEWED)
        scatter = (fourth - var**2 * (n - 3) / (n - 1)) / n + (_SMALL_SAMPLE * var / n) ** 2
        known = np.where(heavy, np.nan, unit)
        found = {
            "n": n,
            "mean": median + unit * offset,
            "sem": known * np.sqrt(var / n),
            "var": unit * unit * var,
            "var_sem": np.where(long, np.nan, known * unit * np.sqrt(scatter)),
            "median": median,
            "heavy_tail": heavy,
            "skewness": np.nan_to_num(third / second**1.5),
        }
    return {name: values[..., 0] for name, values in found.items()}
