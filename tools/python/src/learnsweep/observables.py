"""Which observable the analyses go by, and what it is in words."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ._types import Keys
from .keys import require_dataset
from .point import Point
from .roles import roles_of

TRAINING_ERROR = "eg_train"
ERROR_RATE = "eg_sign"
_WORDS = {
    ERROR_RATE: "error rate",
    "q": "squared length q",
    "r": "overlap r",
    "c": "posterior variance c",
    "error": "squared distance from the best weights",
    "fisher_error": "Fisher error",
}


def in_words(observable: str, keys: Keys) -> str:
    if observable not in ("eg", TRAINING_ERROR):
        return _WORDS.get(observable, f"mean of {observable}")
    kind = roles_of(keys).of_task(keys).get("error", "")
    words = "squared error" if kind.startswith("squared") else "error rate"
    if "potential" in keys:
        words = "angle to the teacher (over π)"
    return words if observable == "eg" else f"{words} in training"


def any_has(group: Sequence[Point], observable: str) -> bool:
    return any(
        observable in point.ds.variables and point.counts.done and point.recorded(observable).any()
        for point in group
    )


def _has_error_rate(point: Point) -> bool:
    """In every run that is done. Those of an earlier release may lack it."""
    if not any_has([point], ERROR_RATE):
        return False
    return not (np.isnan(point.samples(ERROR_RATE, 0)) & np.isfinite(point.samples("q", 0))).any()


def chosen(group: Sequence[Point], observable: str | None) -> str:
    """The default is the error rate of classifying networks, and otherwise `eg`."""
    done = [point for point in group if point.counts.done]
    return observable or (ERROR_RATE if done and all(map(_has_error_rate, done)) else "eg")


def default_in(ds: xr.Dataset) -> str:
    """As `chosen`, for a Dataset of any shape."""
    require_dataset(ds)
    if ERROR_RATE not in ds.variables or "eg" not in ds.variables:
        return ERROR_RATE if ERROR_RATE in ds.variables else "eg"
    first = ds[[ERROR_RATE, "eg"]].isel(alpha=slice(1), missing_dims="ignore").notnull()
    return "eg" if (first["eg"] & ~first[ERROR_RATE]).any() else ERROR_RATE


def main_observable(point: Point, wish: str | None = None) -> str:
    """What the report goes by: the user's wish, where the point has it.

    Otherwise it is `chosen`; but `eg_train` where no examples are kept for a test, and `q` without
    a learner.
    """
    if wish and any_has([point], wish):
        return wish
    if _has_error_rate(point):
        return ERROR_RATE
    if point.keys.get("test_share") == 0 and TRAINING_ERROR in point.ds.variables:
        return TRAINING_ERROR
    return "eg" if "learner" in point.keys and "eg" in point.ds.variables else "q"


def shared_observable(group: Sequence[Point], wish: str | None = None) -> str:
    """The main observable by which these points can be compared."""
    names = {main_observable(point, wish) for point in group if point.counts.done}
    if len(names) < 2:
        return names.pop() if names else main_observable(group[0])
    return wish or ("eg" if ERROR_RATE in names else main_observable(group[0]))
