"""Where the table lies in a grid of cells: its row of names, and what is only layout."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._types import InputError
from .cells import Notation, as_text
from .options import Options
from .wording import counted, option, shown, some

#: The names of the columns are looked for in this many rows.
TOP_ROWS = 100

Rows = list[list[str]]


@dataclass(frozen=True)
class Table:
    """The index of `cells` has the rows' numbers, as an editor or a spreadsheet shows them."""

    cells: pd.DataFrame
    separator: str = ""
    #: The places of the columns that the file itself declares to be categories.
    texts: Collection[int] = ()


def matching(names: Sequence[str], wanted: str) -> list[int]:
    """The places of a name. Letter case counts only if that tells names apart."""
    wanted = as_text(wanted)
    exact = [i for i, name in enumerate(names) if name == wanted]
    return exact or [i for i, name in enumerate(names) if name.casefold() == wanted.casefold()]


def no_such_column(names: Sequence[str], wanted: str, advice: str = "") -> InputError:
    close = difflib.get_close_matches(wanted, names, 1)
    guess = f" Did you mean {shown(close[0])}?" if close else ""
    return InputError(
        f"there is no column {shown(wanted)}.{guess} The columns are {some(names, 40)}{advice}"
    )


def filled(row: list[str]) -> int:
    return sum(map(bool, row))


def fit(rows: Rows, options: Options) -> tuple[int, int]:
    """Ranks ways to read a file: by the widest row that has the label, then by the usual width."""
    widths = sorted(width for width in map(filled, rows) if width)
    names = [] if options.header == 0 else [row for row in rows if matching(row, options.label)]
    named = max(map(filled, names), default=0)
    return named if named > 1 else 0, widths[len(widths) // 2] if widths else 0


def header_of(rows: Rows, options: Options) -> tuple[int, list[str] | None]:
    """The row of names, counting from 1, and the names. It is 0 if the columns have none."""
    if not any(map(any, rows)):
        raise InputError("the table is empty")
    header = _named_row(rows, options) if options.header is None else options.header
    if header > len(rows):
        raise InputError(f"there is no row {header} for --header")
    if header and any(map(any, rows[: header - 1])):
        print(f"Took the names from row {header}, and skipped what is above it.")
    return header, rows[header - 1] if header else None


def _named_row(rows: Rows, options: Options) -> int:
    width, usual = fit(rows, options)
    first = next(row for row in rows if filled(row) >= usual)
    if not width:
        advice = ". If the table has no names, give --header none and the label's number"
        if usual == 1:
            advice = ". To split the columns, give --separator, as in --separator :"
        raise no_such_column([name for name in first if name], options.label, advice)
    found = next(
        number
        for number, row in enumerate(rows, 1)
        if filled(row) == width and matching(row, options.label)
    )
    names = rows[found - 1]
    place = matching(names, options.label)[0]
    numbers = [n for n in map(Notation().number, names) if n is not None]
    is_data = (
        any(filled(row) >= width for row in rows[: found - 1])
        or any(row[place : place + 1] == [names[place]] and row != names for row in rows[found:])
        or (Notation().number(names[place]) is not None and set(np.diff(numbers)) != {1})
    )
    if is_data:
        raise InputError(
            f"{shown(options.label)} is in row {found}, but that may not be the row of names. The "
            f"table begins with {some(first)}. Give the row of names, as in --header {found}, or "
            "--header none and the label's number"
        )
    return found


def has_fractions(cells: pd.Series) -> bool:
    """Such a column holds measurements, and not the rows' names or numbers."""
    numbers = (Notation().number(as_text(cell).replace(",", ".")) for cell in cells)
    return any(number % 1 for number in numbers if number is not None)


def _nameless(cells: pd.Series, place: int, named: int) -> InputError:
    """Cells beyond the names may have been pushed there, so that --drop would shift columns."""
    rows = [str(row) for row, cell in cells.items() if as_text(cell)]
    first = shown(cells.loc[int(rows[0])])
    where = f"row {rows[0]} has {first} in column {place + 1}, which has no name"
    quotes = "A decimal comma or a separator in a cell needs quotes"
    if place < named:
        return InputError(f"{where}. Name it, or leave it out with --drop {place + 1}")
    if len(rows) <= min(20, len(cells) / 2):
        return InputError(f"{where}. {quotes}. Otherwise give {option('--skip-rows', *rows)}")
    return InputError(
        f"{where}, and {len(rows)} rows have more cells than the {named} names. {quotes}. If the "
        "rows begin with their own names, put a separator before the first column's name"
    )


def body(grid: pd.DataFrame, names: list[str] | None, options: Options) -> pd.DataFrame:
    """Names the columns of the rows below the header, and removes what is only layout."""
    empty = grid.index
    for place in grid:
        empty = empty[np.array([not as_text(cell) for cell in grid[place].loc[empty]], dtype=bool)]
    if len(empty):
        print(f"Skipped {counted(len(empty), 'empty row')}.")
        grid = grid.drop(index=empty)
    kept = {}
    for place, (_, cells) in enumerate(grid.items()):
        name = names[place] if names and place < len(names) else ""
        # pandas calls its own row numbers so, once it has read them back.
        if name and name != "Unnamed: 0":
            kept[place] = name
            continue
        cells = cells.drop(index=list(options.skip_rows), errors="ignore")
        row = next((row for row, cell in zip(cells.index, cells, strict=True) if as_text(cell)), 0)
        if not row:
            continue
        if names is None or str(place + 1) in options.drop:
            kept[place] = str(place + 1)
        elif (name or (place == 0 and cells.is_unique)) and not has_fractions(cells):
            print(f"Left out column {place + 1}, which has no name and only tells the rows apart.")
        else:
            raise _nameless(cells, place, len(names))
    return grid.iloc[:, list(kept)].set_axis(list(kept.values()), axis="columns")
