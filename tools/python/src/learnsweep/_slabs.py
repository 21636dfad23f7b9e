"""Reads neighbouring points together, since a read costs far more than a small point's values."""

import math
from collections import OrderedDict

import xarray as xr

from ._types import Array

_SLAB_VALUES = 2**16
_KEPT_VALUES = 2**23
#: Of a larger point, only the rows that are asked for are read.
_LARGEST_POINT = 2**20


class Slabs:
    """The most recently used parts of one Dataset's variables."""

    def __init__(self, ds: xr.Dataset):
        self._variables = ds.variables
        self._kept: OrderedDict[tuple[str, int], Array] = OrderedDict()
        self._size = 0
        self._extents: dict[str, int] = {}

    def read(self, name: str, position: int, rows: slice = slice(None)) -> Array:
        """A copy of `ds[name][position, rows]`."""
        if name not in self._extents:
            self._extents[name] = max(1, math.prod(self._variables[name].shape[1:]))
        if self._extents[name] > _LARGEST_POINT:
            return self._variables[name][position, rows].values.copy()
        count = max(1, _SLAB_VALUES // self._extents[name])
        slab, offset = divmod(position, count)
        if (name, slab) not in self._kept:
            values = self._variables[name][slab * count : (slab + 1) * count].values
            self._kept[name, slab] = values
            self._size += values.size
            while self._size > _KEPT_VALUES:
                self._size -= self._kept.popitem(last=False)[1].size
        self._kept.move_to_end((name, slab))
        found: Array = self._kept[name, slab][offset, rows].copy()
        return found
