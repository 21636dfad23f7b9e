"""What the user asks of `learnsweep-data`. Each field is the option of the same name."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    label: str
    classes: bool
    positive: Sequence[str]
    drop: Sequence[str]
    keep: Sequence[str]
    text: Sequence[str]
    standardise: bool
    encode: bool
    constant: bool
    missing: Sequence[str]
    drop_missing: bool
    replace: Sequence[Sequence[str]]
    skip_rows: Sequence[int]
    #: The row of the column names: 0 if there is none, and None to look for it.
    header: int | None
    row_names: str | None
    separator: str | None
    decimal: str | None
    thousands: str | None
    encoding: str
    sheet: str | None
