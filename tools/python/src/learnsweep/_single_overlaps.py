"""With one student and one teacher, `Q` and `R` are `q` and `r`. A file need not store both."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ._facts import omitted
from ._lazy import Selection, lazy_variable
from ._types import Array

_AXES = {"Q": ("unit", "unit_2"), "R": ("unit", "teacher_unit")}


def single_overlaps(ds: xr.Dataset) -> dict[str, xr.Variable]:
    """The matrices and their theory, with the values of the points that have one field."""
    found = {}
    for prefix in ("", "theory_"):
        for name, axes in _AXES.items():
            scalar, r = (ds.variables.get(prefix + each) for each in (name.lower(), "r"))
            stored = ds.variables.get(prefix + name)
            if scalar is None or r is None or name in omitted(ds):
                continue
            sizes: dict[Any, int] = dict(scalar.sizes) | {a: ds.sizes.get(a, 1) for a in axes}
            if stored is not None and stored.dims != tuple(sizes):
                continue  # a copy from which the user has selected
            matrix = lazy_variable(sizes, scalar, partial(_read_matrix, stored, scalar, r, sizes))
            own = {"long_name": f"{prefix}{name.lower()} as a matrix", "axes": " ".join(axes)}
            own["scope"] = "theory" if prefix else "history"
            matrix.attrs = own if stored is None else stored.attrs
            found[prefix + name] = matrix
    return found


def _read_matrix(
    stored: xr.Variable | None,
    scalar: xr.Variable,
    r: xr.Variable,
    sizes: dict[Any, int],
    selection: Selection,
) -> Array:
    picks = [np.arange(size)[part] for size, part in zip(sizes.values(), selection, strict=True)]
    if stored is None:
        values = np.full([len(each) for each in picks], np.nan)
    else:
        values = np.require(stored[selection].values, requirements="W")
    # Only a point with one of each has an r.
    single = np.where(np.isnan(r[selection[:-2]].values), np.nan, scalar[selection[:-2]].values)
    is_first = (picks[-2] == 0)[:, None] & (picks[-1] == 0)
    np.copyto(values, single[..., None, None], where=is_first & np.isnan(values))
    return values
