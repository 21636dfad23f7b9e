"""The types and names that the modules share."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Array = NDArray[Any]
KeyValue = int | float | str
Keys = dict[str, KeyValue]
#: Datasets that only the program has a use for.
BOOKKEEPING = ("checksum", "point_checksum", "theory_checksum", "state", "state_size")


class InputError(ValueError):
    """A file, a sweep or an argument cannot be used. The message names the cause."""

    __module__ = "learnsweep"


class ProgramError(RuntimeError):
    """The program is missing, or it failed for a reason other than its input."""

    __module__ = "learnsweep"


class Status(IntEnum):
    """What became of a trajectory: the values of the `status` dataset."""

    PENDING = 0
    DONE = 1
    DIVERGED = 2
    FAILED = 3
    NOT_REQUESTED = 4


def is_finished(status: Array) -> Array:
    """Where a trajectory's history is a result. That of a diverged run is."""
    finished: Array = (status == Status.DONE.value) | (status == Status.DIVERGED.value)
    return finished
