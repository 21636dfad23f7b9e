"""Finding the table in a file: its format, its separator and its row of names."""

import csv
import difflib
import itertools
import re
import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..results import InputError
from .cells import Notation, as_text
from .options import Options, Say
from .wording import counted, listed, option, shown, some

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
#: The names of the columns are looked for in this many rows.
TOP_ROWS = 100
UNREAD = (".xls", ".ods", ".numbers", ".npy", ".mat", ".h5", ".json", ".gz", ".bz2", ".xz", ".zip")

Rows = list[list[str]]


@dataclass(frozen=True)
class Table:
    """The index of `cells` has the rows' numbers, as an editor or a spreadsheet shows them."""

    cells: pd.DataFrame
    separator: str = ""


def read_table(path: Path, options: Options, say: Say) -> Table:
    suffix = path.suffix.lower()
    if suffix in UNREAD:
        raise InputError(
            f"{suffix} files are not read. Save it as CSV, TSV, xlsx, Parquet or .npz, unpacked"
        )
    readers = {".xlsx": _workbook, ".xlsm": _workbook, ".parquet": _parquet, ".pq": _parquet}
    reader = (readers | {".npz": _arrays}).get(suffix, _text)
    path.open("rb").close()  # A missing file gets the system's message, in every format.
    try:
        table = reader(path, options, say)
    except InputError:
        raise
    # The libraries have no common class for a damaged file.
    except (ValueError, KeyError, SyntaxError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        raise InputError(f"it cannot be read as a {suffix or 'text'} file: {error}") from error
    if not len(table.cells):
        raise InputError("the table has no rows of data")
    return table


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


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _fit(rows: Rows, label: str) -> tuple[int, int]:
    """Ranks ways to read a file: by the widest row that has the label, then by the usual width."""
    widths = sorted(width for width in map(_filled, rows) if width)
    named = max((_filled(row) for row in rows if matching(row, label)), default=0)
    return named if named > 1 else 0, widths[len(widths) // 2] if widths else 0


def _header_row(rows: Rows, options: Options) -> int:
    """Counts from 1, and is 0 if the columns have no names."""
    if not any(map(any, rows)):
        raise InputError("the table is empty")
    if options.header is not None:
        if options.header > len(rows):
            raise InputError(f"there is no row {options.header} for --header")
        return options.header
    width, usual = _fit(rows, options.label)
    first = next(row for row in rows if _filled(row) >= usual)
    if not width:
        advice = ". If the table has no names, give --header none and the label's number"
        if usual == 1:
            advice = ". To split the columns, give --separator, as in --separator space"
        raise no_such_column([name for name in first if name], options.label, advice)
    found = next(
        number
        for number, row in enumerate(rows, 1)
        if _filled(row) == width and matching(row, options.label)
    )
    names = rows[found - 1]
    place = matching(names, options.label)[0]
    numbers = [n for n in map(Notation().number, names) if n is not None]
    is_data = (
        any(_filled(row) >= width for row in rows[: found - 1])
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


def _has_fractions(cells: pd.Series) -> bool:
    """Such a column holds measurements, and not the rows' names or numbers."""
    numbers = (Notation().number(as_text(cell).replace(",", ".")) for cell in cells)
    return any(number % 1 for number in numbers if number is not None)


def _body(grid: pd.DataFrame, names: list[str] | None, options: Options, say: Say) -> pd.DataFrame:
    """Names the columns of the rows below the header, and removes what is only layout."""
    empty = grid.index
    for place in grid:
        empty = empty[np.array([not as_text(cell) for cell in grid[place].loc[empty]], dtype=bool)]
    if len(empty):
        say(f"Skipped {counted(len(empty), 'empty row')}.")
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
        elif (name or (place == 0 and cells.is_unique)) and not _has_fractions(cells):
            say(f"Left out column {place + 1}, which has no name and only tells the rows apart.")
        elif place == len(names) and all(map(as_text, cells)):
            # --drop would be wrong here if each name stood one column too far to the left.
            raise InputError(
                f"every row has more cells than the {len(names)} names, as row {row} does. A "
                "decimal comma or a separator in a cell needs quotes. If the rows begin with "
                "their own names, as R writes them, put a separator before the first column's name"
            )
        else:
            raise InputError(
                f"row {row} has {shown(cells.loc[row])} in column {place + 1}, which has no name. "
                "A decimal comma or a separator in a cell needs quotes. Otherwise name the column, "
                f"or give --skip-rows {row} or --drop {place + 1}"
            )
    return grid.iloc[:, list(kept)].set_axis(list(kept.values()), axis="columns")


def _say_header(rows: Rows, header: int, say: Say) -> list[str] | None:
    if not header:
        return None
    if any(map(any, rows[: header - 1])):
        say(f"Took the names from row {header}, and skipped what is above it.")
    return rows[header - 1]


def _text(path: Path, options: Options, say: Say) -> Table:
    try:
        with path.open(encoding=options.encoding) as stream:
            top = list(itertools.islice(stream, TOP_ROWS + (options.header or 0)))
            splits = {
                mark: [
                    list(map(as_text, row))
                    for row in csv.reader(top, delimiter=mark, skipinitialspace=True)
                ]
                for mark in options.separator or SEPARATORS
            }
            separator = max(splits, key=lambda mark: _fit(splits[mark], options.label))
            rows = splits[separator]
            if separator == " ":  # numpy.savetxt puts "# " before the names.
                rows = [row[1:] if row[:1] == ["#"] else row for row in rows]
            header = _header_row(rows, options)
            stream.seek(0)
            for _ in itertools.islice(
                csv.reader(stream, delimiter=separator, skipinitialspace=True), header
            ):
                pass
            grid = pd.read_csv(
                stream,
                sep=separator,
                # One more than is needed, so that a cell too many gets a message of its own.
                names=range(max(map(len, rows)) + 1),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except UnicodeError as error:
        raise InputError(
            f"it is not {options.encoding.removesuffix('-sig')} text. Give its encoding: Excel on "
            "Windows often needs --encoding cp1252, or --encoding utf-16 for 'Unicode text'"
        ) from error
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise InputError(
                f"row {header + int(found[1])} has {found[2]} cells, more than there are columns. "
                "A decimal comma or a separator in a cell needs quotes"
            ) from error
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            row = header + int(found[1]) + 1
            raise InputError(f"a quotation mark in row {row} is never closed") from error
        raise
    if separator != ",":
        say(f"The columns are separated by {SEPARATORS.get(separator, shown(separator))}.")
    grid.index = pd.RangeIndex(header + 1, header + 1 + len(grid))
    return Table(_body(grid, _say_header(rows, header, say), options, say), separator)


def _workbook(path: Path, options: Options, say: Say) -> Table:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it does not keep.
        grids = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    sheets, depth = list(grids), TOP_ROWS + (options.header or 0)
    tops = {
        sheet: [list(map(as_text, row)) for row in grid.head(depth).to_numpy()]
        for sheet, grid in grids.items()
    }
    if options.sheet is not None:
        chosen = [sheets[i] for i in matching(list(map(as_text, sheets)), options.sheet)]
        if not chosen:
            raise InputError(f"there is no sheet {shown(options.sheet)}, only {some(sheets)}")
    else:
        chosen = [sheet for sheet in sheets if _fit(tops[sheet], options.label)[0]]
        if len(chosen) > 1:
            raise InputError(
                f"the sheets {some(chosen)} all have {shown(options.label)}. "
                f"Choose one, as in {option('--sheet', chosen[0])}"
            )
    sheet = chosen[0] if chosen else max(sheets, key=lambda name: grids[name].size)
    if len(sheets) > 1:
        say(f"Read the sheet {shown(sheet)}, of {some(sheets)}.")
    header = _header_row(tops[sheet], options)
    grid = grids[sheet].set_axis(grids[sheet].index + 1).iloc[header:]
    return Table(_body(grid, _say_header(tops[sheet], header, say), options, say))


def _numbered(cells: pd.DataFrame) -> Table:
    cells = cells.set_axis(list(map(as_text, cells.columns)), axis="columns")
    return Table(cells.set_axis(pd.RangeIndex(1, len(cells) + 1)))


def _parquet(path: Path, options: Options, say: Say) -> Table:
    cells = pd.read_parquet(path)
    named = [name for name in cells.index.names if name is not None and name not in cells]
    return _numbered(cells.reset_index(named) if named else cells)


def _arrays(path: Path, options: Options, say: Say) -> Table:
    """Each array with a row for every label gives columns, as `x` gives `x[1]`, `x[2]`, …"""
    if not zipfile.is_zipfile(path):
        raise InputError("it is not a .npz file, as numpy.savez writes them, or it is cut short")
    with np.load(path) as file:
        names = list(file)
        if not (places := matching(names, options.label)):
            raise no_such_column(names, options.label)
        label = file[names[places[0]]]
        if not label.ndim or label.size != len(label) or not label.size:
            raise InputError(
                f"the label needs one value for each example, but its shape is {label.shape}"
            )
        dropped = {place for name in options.drop for place in matching(names, name)}
        parts, others = [], []
        for place, name in enumerate(names):
            array = np.zeros(len(label)) if place in dropped else np.asarray(file[name])
            if array.shape[:1] != label.shape[:1]:
                others.append(f"{shown(name)} of shape {array.shape}")
                continue
            flat = array.reshape(len(array), -1).astype(array.dtype.newbyteorder("="), copy=False)
            numbered = [f"{name}[{i + 1}]" for i in range(flat.shape[1])]
            parts.append(pd.DataFrame(flat, columns=[name] if len(numbered) == 1 else numbered))
    if others:
        say(f"Left out {listed(others)}, since the label has {counted(len(label), 'row')}.")
    return _numbered(pd.concat(parts, axis="columns"))
