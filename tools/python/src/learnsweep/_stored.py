"""Reads a dataset from its place in the file, in few large pieces.

HDF5 would make a call for each run of neighbouring values, and at each read would go through all
the parts of a virtual dataset.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray.backends import CachingFileManager

from ._handle import PACKED, read_into
from ._lazy import Selection
from ._types import Array, InputError

#: So many unwanted values cost less than another read.
_GAP_VALUES = 2**13
_PIECE_VALUES = 2**18

#: Ascending positions along one axis.
Picks = range | Array


@dataclass(frozen=True)
class _Places:
    """Where each point's values begin after `offset`, and which of the `shapes` they have."""

    offset: int
    starts: Array
    kinds: Array
    shapes: list[tuple[int, ...]]
    padding: Any = None


class Stored:
    """The values of one variable. Those of a compressed copy come from the variable itself."""

    def __init__(self, manager: "CachingFileManager[Any]", name: str, variable: xr.Variable):
        self._manager, self._name, self._variable = manager, name, variable
        self._places: dict[str, _Places | None] = {}

    def __call__(self, selection: Selection) -> Array:
        with self._manager.acquire_context() as file:
            # A file that is opened again may have been rebuilt, with the same contents elsewhere.
            if file.opening not in self._places:
                self._places = {
                    file.opening: _places_of(file.hdf5, self._name, self._variable.dtype)
                }
            if places := self._places[file.opening]:
                return self._read(file.descriptor, places, selection)
        return np.require(self._variable[selection].values, requirements="W")

    def _read(self, descriptor: int, places: _Places, selection: Selection) -> Array:
        points, *picks = (
            range(*part.indices(length)) if isinstance(part, slice) else part
            for part, length in zip(selection, self._variable.shape, strict=True)
        )
        values = np.empty([len(axis) for axis in (points, *picks)], self._variable.dtype)
        kinds, starts = places.kinds[selection[0]], places.starts[selection[0]]
        if places.padding is not None:
            values.fill(places.padding)
        for kind in np.unique(kinds):
            shape = places.shapes[kind]
            stored = [axis[: bisect_left(axis, n)] for axis, n in zip(picks, shape, strict=True)]
            if not all(map(len, stored)):
                continue
            rows = np.flatnonzero(kinds == kind)
            corner = values[(slice(None), *(slice(len(axis)) for axis in stored))]
            _gather(descriptor, places.offset, starts[rows], shape, stored, corner, rows)
        return values


def _gather(
    descriptor: int,
    offset: int,
    starts: Array,
    shape: tuple[int, ...],
    picks: list[Picks],
    into: Array,
    rows: Array,
) -> None:
    """Sets `into[rows]` to what `picks` selects from the arrays of `shape` that are at `starts`."""
    size = math.prod(shape)
    is_whole = math.prod(map(len, picks)) >= size
    if size > (_PIECE_VALUES if is_whole else _GAP_VALUES):
        steps, places = np.asarray(picks[0]) * (size // shape[0]), np.arange(len(picks[0]))
        for start, row in zip(starts, rows, strict=True):
            _gather(descriptor, offset, start + steps, shape[1:], picks[1:], into[row], places)
        return
    gaps = np.diff(starts)
    apart = (gaps < 0) | (gaps > size + _GAP_VALUES) | (gaps % size != 0)
    ends = np.flatnonzero(apart | (np.diff(starts // _PIECE_VALUES) != 0)) + 1
    for first, end in zip([0, *ends], [*ends, len(starts)], strict=True):
        wanted = (starts[first:end] - starts[first]) // size
        piece = np.empty((wanted[-1] + 1, *shape), into.dtype)
        if read_into(descriptor, piece, offset + starts[first] * piece.itemsize) < piece.nbytes:
            raise InputError("the results file has been cut short since it was opened")
        for axis, chosen in enumerate(picks, 1):
            key = slice(chosen.start, chosen.stop, chosen.step) if type(chosen) is range else chosen
            piece = piece[(slice(None),) * axis + (key,)]
        into[rows[first:end]] = piece if (np.diff(wanted) == 1).all() else piece[wanted]


def _places_of(file: h5py.File, name: str, dtype: np.dtype[Any]) -> _Places | None:
    """None unless the values lie uncompressed in this file."""
    dataset = file[name]
    count, *padded = dataset.shape
    source = f"/{PACKED}/{name}" if dataset.is_virtual else name
    if source not in file:
        raise InputError(f"the results file is damaged: the dataset {source} is missing")
    flat = file[source]
    offset = flat.id.get_offset() if flat.id.get_storage_size() else None
    if offset is None or flat.dtype != dtype:
        return None
    kinds = np.zeros(count, np.intp)
    if not dataset.is_virtual:
        return _Places(offset, np.arange(count) * math.prod(padded), kinds, [tuple(padded)])
    starts = np.zeros(count, np.intp)
    shapes = {(0,) * len(padded): 0}
    mappings = dataset.id.get_create_plist()
    for i in range(mappings.get_virtual_count()):
        low, high = mappings.get_virtual_vspace(i).get_select_hyper_blocklist().swapaxes(0, 1)
        shape = tuple(int(last) + 1 for last in high[0, 1:])
        lengths = (high[:, 0] + 1 - low[:, 0]).astype(np.intp)
        order = np.arange(lengths.sum())
        points = order + np.repeat(low[:, 0].astype(np.intp) - lengths.cumsum() + lengths, lengths)
        (start,), _ = mappings.get_virtual_srcspace(i).get_select_bounds()
        starts[points] = start + order * math.prod(shape)
        kinds[points] = shapes.setdefault(shape, len(shapes))
    return _Places(offset, starts, kinds, list(shapes), dataset.fillvalue)
