"""What became of a trajectory."""

from enum import IntEnum

from ._types import Array


class Status(IntEnum):
    """The values of the `status` dataset."""

    PENDING = 0
    DONE = 1
    DIVERGED = 2
    FAILED = 3
    NOT_REQUESTED = 4


def is_finished(status: Array) -> Array:
    """Where a trajectory's history is a result. That of a diverged run is."""
    finished: Array = (status == Status.DONE.value) | (status == Status.DIVERGED.value)
    return finished
