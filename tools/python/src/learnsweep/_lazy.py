"""Arrays that are computed from the file piece by piece, as they are indexed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from ._types import Array

#: A slice or an array of positions for each axis, applied independently of one another.
Selection = tuple[slice | Array, ...]


class _ComputedArray(BackendArray):
    def __init__(self, shape: tuple[int, ...], dtype: Any, read: Callable[[Selection], Array]):
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self._read = read

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.OUTER, self._read_dropping_axes
        )

    def __deepcopy__(self, memo: object) -> "_ComputedArray":
        return self

    def _read_dropping_axes(self, key: tuple[Any, ...]) -> Array:
        single = tuple(axis for axis, k in enumerate(key) if isinstance(k, int | np.integer))
        kept = tuple(slice(k, k + 1) if axis in single else k for axis, k in enumerate(key))
        return self._read(kept).squeeze(single)


def lazy_variable(
    sizes: dict[Any, int], like: xr.Variable, read: Callable[[Selection], Array]
) -> xr.Variable:
    """A variable with the type and attributes of `like`, whose values come from `read`."""
    array = _ComputedArray(tuple(sizes.values()), like.dtype, read)
    return xr.Variable(tuple(sizes), indexing.LazilyIndexedArray(array), like.attrs)
