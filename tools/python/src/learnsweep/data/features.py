"""From columns to the matrix x: encoding text, standardising, and the constant."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._types import Array, InputError
from ..keys import grouped
from .cells import in_order
from .columns import Column
from .layout import matching
from .options import Options
from .wording import counted, option, shown, some

#: A text column with more values than this is encoded only on request.
MOST_CATEGORIES = 100
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?id|index)|.*[a-z](Id|ID)")


def _encoded(column: Column) -> Iterator[tuple[str, Array]]:
    """The first category gets no feature, which would make the features linearly dependent."""
    categories, rows = in_order(column.values), len(column.values)
    count = len(categories)
    like_names = count == rows >= 5 or count > max(10, rows / 2)
    if not column.declared_text and (like_names or count > MOST_CATEGORIES):
        raise InputError(
            f"column {shown(column.name)} has {count} different texts in {rows} rows, such as "
            f"{some(categories[:3])}, so it may hold identifiers or remarks. Leave it out with "
            f"{option('--drop', column.name)}, or encode it with {option('--text', column.name)}"
        )
    if count == 1:
        print(f"Left out {shown(column.name)}, which is always {some(categories)}.")
        return
    print(
        f"Encoded the text column {shown(column.name)} as {counted(count - 1, 'feature')}: "
        f"{some(categories[1:])}, against {shown(categories[0])}."
    )
    for category in categories[1:]:
        yield f"{column.name}={category}", column.values == category


def _numeric(columns: list[Column], options: Options) -> Iterator[tuple[str, Array]]:
    for column in columns:
        values = column.values
        if column.is_text and options.encode:
            yield from _encoded(column)
        elif column.is_text:
            print(f"Left out the text column {shown(column.name)}.")
        else:
            is_wanted = any(matching([column.name], name) for name in options.keep)
            if _IDENTIFIER.fullmatch(column.name) and not is_wanted:
                print(
                    f"Warning: {shown(column.name)} is used as a feature, but may only identify "
                    f"the rows. If so, give {option('--drop', column.name)}."
                )
            yield column.name, values


def _varies(values: Array) -> bool:
    """By more than rounding, which standardising would magnify into a feature."""
    low, high = values.min(), values.max()
    if values.dtype.kind != "f" or (low % 1 == 0 and high % 1 == 0):
        return bool(low != high)
    # Spreadsheets write 15 digits.
    rounding = max(1e-14, 4 * float(np.finfo(values.dtype).eps))
    return float(high) - float(low) > rounding * float(max(abs(low), abs(high)))


def _narrowest(columns: list[Array]) -> type[np.generic]:
    """The smallest type that the program holds as it is, and that changes no value."""
    with np.errstate(all="ignore"):
        for kind in (np.uint8, np.float32):
            if all((values.astype(kind) == values).all() for values in columns):
                return kind
    return np.float64


def features_of(columns: list[Column], options: Options) -> dict[str, Any]:
    """The file's datasets. A column of `x` is (the table's values − offset) / scale."""
    found = list(_numeric(columns, options))
    if options.standardise:
        parts = grouped(found, lambda feature: _varies(feature[1]))
        found = parts.get(True, [])
        if fixed := [name for name, _ in parts.get(False, [])]:
            print(f"Left out {counted(len(fixed), 'column')} with only one value: {some(fixed)}.")
    if not found:
        raise InputError("no column is left to serve as a feature")
    names, arrays = [name for name, _ in found], [values for _, values in found]
    width = len(names) + options.constant
    kind = np.float64 if options.standardise else _narrowest(arrays)
    x, offset, scale = np.ones((len(arrays[0]), width), kind), np.zeros(width), np.ones(width)
    for place, values in enumerate(arrays):
        if options.standardise:
            # In units of a power of two, so that squares neither overflow nor vanish.
            values = values.astype(np.float64)
            power = np.frexp(np.abs(values).max())[1]
            values = np.ldexp(values, -power)
            centre, spread = values.mean(), values.std()
            offset[place], scale[place] = np.ldexp([centre, spread], power)
            values = (values - centre) / spread
        x[:, place] = values
    if options.standardise:
        print(f"Standardised {counted(len(names), 'feature')} to mean 0 and variance 1.")
    if options.constant:
        print("Appended a constant feature of 1.")
        names.append("constant")
    return {"x": x, "columns": names, "offset": offset, "scale": scale}
