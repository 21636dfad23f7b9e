"""What one cell says: a number, text, or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import pandas as pd

from .._types import Array
from .wording import option

#: Means "no value" in any column. The last part is a spreadsheet's errors, such as #DIV/0!.
MISSING = re.compile(r"|\?|n\.?/?a\.?|<na>|[+-]?nan|null|#n/a|#[a-z/0]+[!?]", re.IGNORECASE)
#: Means that only among numbers, since "none" and "-" are also names of categories.
MISSING_NUMBER = re.compile(r"[-–—.]+|none|[+−-]?(inf|infinity|∞)", re.IGNORECASE)
#: Such as 12%, R$ 5, (3.5), 7 kg, EUR 2.50 and dates, but not "group 2".
NUMBER_LIKE = re.compile(r"[\W_]*\d|.*\d[.,]\d|.*[$€£¥₹] ?\d|([A-Z]{3}|Rs\.?|kr\.?) \d+$")
#: Has digits, but names a rank, a band or a code: 9th, <=50K, 10-19, (0, 5], 65+, '-1' or 1_2.
CATEGORY = re.compile(
    r"""\d+(st|nd|rd|th)\b.* | [<>≤≥].+ | \d+\ ?\+ | '[+-]?\d+' | \d+(_\d+)+
    | (?!\d{4}-\d\d$) '?\d[\d.]*\ ?(-|–|to)\ ?\d[\d.]*\ ?[a-z%]*'?
    | [(\[][-\d.inf]+,\ ?[-\d.inf]+[)\]]""",
    re.IGNORECASE | re.VERBOSE,
)
#: With more different ones than this, they may be measurements after all.
FEW_VALUES = 20


def tidy(cell: object) -> str | float:
    """A stored number as a float, and anything else as text without invisible differences."""
    if isinstance(cell, str):
        text = cell.replace("\0", "").replace("\ufeff", "").replace("\u200b", "")
        return unicodedata.normalize("NFC", " ".join(text.split()))
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
        return "" if math.isnan(cell) else float(cell)
    return tidy(cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell))


def as_text(cell: object) -> str:
    value = tidy(cell)
    return value if isinstance(value, str) else str(value).removesuffix(".0")


def in_order(values: Array) -> list[Any]:
    """The distinct values. Text is in alphabetical order, so that "Yes" follows "no"."""
    distinct = set(values.tolist())
    return sorted(distinct, key=lambda v: (v.casefold(), v) if isinstance(v, str) else v)


@dataclass(frozen=True)
class Notation:
    decimal: str = "."
    thousands: str = ""

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        point, mark = re.escape(self.decimal), re.escape(self.thousands)
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{mark}\d{{3}})+)" if mark else r"\d+"
        return re.compile(rf"[+−-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+−-]?\d+)?")

    def number(self, cell: str | float) -> float | None:
        if not isinstance(cell, str):
            return cell
        if not self._pattern.fullmatch(cell):
            return None
        return float(cell.replace(self.thousands, "").replace(self.decimal, ".").replace("−", "-"))

    def options(self) -> str:
        thousands = f" {option('--thousands', self.thousands)}" if self.thousands else ""
        return option("--decimal", self.decimal) + thousands


def notations_for(cells: Iterable[str | float]) -> list[Notation]:
    """The usual notations that read all these cells, one for each distinct reading."""
    values, readings = list(cells), {}
    for marks in (".", ",", ".,", ",.", ". ", ", ", ".'", ".’"):
        notation = Notation(*marks)
        numbers = tuple(map(notation.number, values))
        if None not in numbers and numbers not in readings:
            readings[numbers] = notation
    return list(readings.values())
