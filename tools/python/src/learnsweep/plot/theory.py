"""A theory in the form of results, so that the figures need no second way to read it."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import xarray as xr

from .._types import InputError, Status
from ..keys import distinct, key_table, swept_keys
from ..point import Point, Source, points_with

_PREFIX = "theory_"


def as_runs(source: Source, observable: str = "q", *axes: str) -> Source:
    """Gives each point of a theory one run that follows it. Results stay as they are.

    An observable such as `theory_eg` asks for the theory of results. `axes` are a figure's keys.
    """
    if not isinstance(source, xr.Dataset) or _PREFIX + "q" not in source:
        return source
    if "replica" in source.dims and not str(observable).startswith(_PREFIX):
        return source
    table = key_table(source)
    flows = [str(n) for n in source if str(n).startswith(_PREFIX) and "alpha" in source[n].dims]
    if _PREFIX + str(observable).removeprefix(_PREFIX) not in flows and "alpha" in source.dims:
        held = ", ".join(name.removeprefix(_PREFIX) for name in flows)
        raise InputError(f"the theory has no {observable}; it has {held}")
    runs = {name.removeprefix(_PREFIX): source[name].expand_dims("replica", 1) for name in flows}
    status = xr.full_like(source["point"], Status.DONE.value).expand_dims("replica", 1)
    step = source.get("step", np.floor(source["N"] * source["alpha"] + 0.5))
    ds = source[flows].assign(runs | {"status": status, "step": step}).assign_attrs(is_theory=1)
    # A theory does not say which keys are derived, so those that run along an axis are left out.
    swept = set(swept_keys(table) if "derived_keys" not in source.attrs else ())
    others = sorted(swept - {"N", *axes}, key=lambda name: (-distinct(table, [name]), name))
    for name, axis in product(others, swept & set(axes)):
        told = {distinct(table, list(swept - lost)) for lost in (set(), {name}, {axis})}
        if name in swept and len(told) == 1:
            swept.remove(name)
            ds = ds.drop_vars(name)
    return ds


def drawable(source: Source, observable: str, *axes: str) -> tuple[list[Point], str]:
    """The points of results or of a theory, and the name that the observable has in them."""
    runs = as_runs(source, observable, *axes)
    name = observable if runs is source else observable.removeprefix(_PREFIX)
    return points_with(runs, name), name


def only_runs(source: Source) -> Source:
    if as_runs(source) is not source:
        raise InputError("a theory has no runs to show: pass what learnsweep.run or open returns")
    return source


def is_theory(members: Sequence[Point]) -> bool:
    return any("is_theory" in point.ds.attrs for point in members)
