"""Reading a column as numbers or as categories, or saying why it is neither."""

import math
import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._types import Array, InputError
from .cells import (
    CATEGORY,
    FEW_VALUES,
    MISSING,
    MISSING_NUMBER,
    NUMBER_LIKE,
    Notation,
    as_text,
    notations_for,
    tidy,
)
from .options import Options
from .wording import listed, option, shown

#: 1.234 or 1,234: a fraction, or over a thousand.
_EITHER = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Column:
    """`values` has numbers, or else text in an array of objects."""

    name: str
    values: Array
    missing: Array
    declared_text: bool = False

    @property
    def is_text(self) -> bool:
        return bool(self.values.dtype == object)


def choose_notation(cells: pd.DataFrame, separator: str, options: Options) -> Notation:
    """Decimal commas are taken unasked only where the table allows no other reading."""
    if options.decimal or options.thousands:
        decimal = options.decimal or ("," if options.thousands == "." else ".")
        return Notation(decimal, options.thousands or "")
    if separator in ("", ","):
        return Notation()
    point, comma = Notation("."), Notation(",")
    commas, doubtful = False, []
    for name, column in cells.items():
        for cell in map(as_text, column.unique()):
            with_point = "." in cell and point.number(cell) is not None
            with_comma = "," in cell and comma.number(cell) is not None
            if with_point and not (separator == ";" and _EITHER.fullmatch(cell)):
                return point
            if with_point:
                doubtful.append((name, cell))
            commas |= with_comma and not _EITHER.fullmatch(cell)
    if doubtful:
        name, cell = doubtful[0]
        raise InputError(
            f"in column {shown(name)}, the point in {shown(cell)} may separate thousands, since "
            "the table has semicolons. Give --thousands . if it does, and --decimal . if not"
        )
    if commas:
        print("Read commas in numbers as decimal commas.")
    return comma if commas else point


def read_column(
    name: str, cells: pd.Series, declared_text: bool, notation: Notation, options: Options
) -> Column:
    markers = set(map(as_text, options.missing))
    marked = [number for number in map(notation.number, markers) if number is not None]
    changes = {as_text(old): as_text(new) for old, new in options.replace}
    stored = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf"
    if stored and not declared_text and not changes:
        values = cells.to_numpy()
        if values.dtype.kind == "f":
            marked = np.array(marked, values.dtype).tolist()
        return Column(name, values, ~np.isfinite(values) | np.isin(values, marked))

    try:
        codes, found = pd.factorize(cells.to_numpy(dtype=object), use_na_sentinel=False)
    except TypeError as error:
        raise InputError(
            f"column {shown(name)} has lists or records in its cells. Give each number a column, "
            f"or leave it out with {option('--drop', name)}"
        ) from error
    distinct = list(map(tidy, found))
    if changes:
        distinct = [changes.get(as_text(cell), cell) for cell in distinct]
    if declared_text:
        texts = list(map(as_text, distinct))
        absent = np.array([not text or text in markers for text in texts])
        return Column(name, np.array(texts, dtype=object)[codes], absent[codes], True)

    numbers = np.array(list(map(notation.number, distinct)), dtype=np.float64)
    numbers[np.isin(numbers, marked)] = math.inf
    words = {
        place: word
        for place in np.flatnonzero(np.isnan(numbers)).tolist()
        if not MISSING.fullmatch(word := str(distinct[place])) and word not in markers
    }
    strays = {place: word for place, word in words.items() if not MISSING_NUMBER.fullmatch(word)}
    has_numbers = bool(np.isfinite(numbers).any())
    if not words or (has_numbers and not strays):
        return Column(name, numbers[codes], ~np.isfinite(numbers)[codes])

    def located(place: int) -> str:
        return f"{shown(distinct[place])} in row {cells.index[int(np.argmax(codes == place))]}"

    number_like = [place for place, word in strays.items() if NUMBER_LIKE.match(word)]
    if len(number_like) <= FEW_VALUES:
        number_like = [place for place in number_like if not CATEGORY.fullmatch(strays[place])]
    if not has_numbers and 0 < len(number_like) < len(strays):
        other = next(place for place in strays if place not in number_like)
        raise InputError(
            f"column {shown(name)} has text such as {located(other)}, but "
            f"{located(number_like[0])} may be a number. Give {option('--text', name)} if these "
            f"are all categories, or {option('--drop', name)}"
        )
    if has_numbers or number_like:
        examples = listed([located(place) for place in list(strays)[:3]])
        more = f" and {len(strays) - 3} more" if len(strays) > 3 else ""
        readable = [distinct[place] for place in np.flatnonzero(np.isfinite(numbers))]
        raise InputError(
            f"column {shown(name)} seems to hold numbers, but has {examples}{more}. "
            + _remedy(name, list(strays.values()), readable, notation)
        )
    spellings: dict[str, int] = {}
    counts = np.bincount(codes)
    # The commonest spelling comes first, and is the one that the message proposes.
    for place, word in sorted(words.items(), key=lambda item: -counts[item[0]]):
        plain = unicodedata.normalize("NFKC", word).casefold().rstrip(".")
        other = spellings.setdefault(plain, place)
        if words[other] != word:
            raise InputError(
                f"column {shown(name)} has both {located(other)} and {located(place)}. Join them "
                f"with {option('--replace', word, words[other])}, or keep them apart with "
                f"{option('--text', name)}"
            )
        if "\n" in str(found[place]).strip():
            raise InputError(
                f"column {shown(name)} has a line break within {located(place)}, so a stray "
                f"quotation mark may have joined rows. If not, give {option('--text', name)}"
            )
    absent = ~np.isin(np.arange(len(distinct)), list(words))
    return Column(name, np.array(distinct, dtype=object)[codes], absent[codes])


def _remedy(name: str, strays: list[str], readable: list[str | float], used: Notation) -> str:
    if notations := notations_for([*strays, *readable]):
        first = strays[0]
        readings = (
            f"{notation.options()} to read {shown(first)} as {shown(notation.number(first))}"
            for notation in notations
        )
        return f"Give {', or '.join(readings)}"
    if notations := notations_for(strays[:1]):
        numbers = (shown(n.number(strays[0])).replace(".", used.decimal) for n in notations)
        mends = " or ".join(option("--replace", strays[0], number) for number in numbers)
        return f"Its numbers are written in different ways. Correct them, as with {mends}"
    return (
        f"Give {option('--missing', strays[0])} if that means no value, --replace OLD NEW to "
        "correct it, --skip-rows for a row of units or totals, "
        f"{option('--text', name)} if these are categories, or {option('--drop', name)}"
    )
