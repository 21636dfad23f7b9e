"""Tables in Excel workbooks."""

import contextlib
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path

import openpyxl
import pandas as pd

from .._types import InputError
from .cells import as_text
from .layout import TOP_ROWS, Table, body, fit, header_of, matching
from .options import Options
from .wording import option, shown, some

_STYLES = "xl/styles.xml"


def _readable(path: Path) -> io.BytesIO:
    """Some programs write an empty <fill/>, which Excel takes and openpyxl does not."""
    with zipfile.ZipFile(path) as book:
        styles = book.read(_STYLES) if _STYLES in book.namelist() else b""
        mended = re.sub(rb"<((?:\w+:)?)fill\s*/>", rb"<\1fill><\1patternFill/></\1fill>", styles)
        if mended == styles:
            return io.BytesIO(path.read_bytes())
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as copy:
            for name in book.namelist():
                copy.writestr(name, mended if name == _STYLES else book.read(name))
    return stream


def _uncomputed(source: io.BytesIO, sheet: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and address of each formula that has no stored value."""
    with contextlib.ExitStack() as stack:
        views = []
        for data_only in (False, True):
            book = openpyxl.load_workbook(source, read_only=True, data_only=data_only)
            stack.callback(book.close)
            book[sheet].reset_dimensions()
            views.append(book[sheet].iter_rows())
        for typed_row, stored_row in zip(*views, strict=True):
            for typed, stored in zip(typed_row, stored_row, strict=True):
                if typed.data_type == "f" and stored.value is None and stored.data_type == "n":
                    yield typed.row, typed.column, typed.coordinate


def read_workbook(path: Path, options: Options) -> Table:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it does not keep.
        return _read(_readable(path), options)


def _read(source: io.BytesIO, options: Options) -> Table:
    grids = pd.read_excel(
        source, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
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
        chosen = [sheet for sheet in sheets if fit(tops[sheet], options)[0]]
        if len(chosen) > 1:
            raise InputError(
                f"the sheets {some(chosen)} all have {shown(options.label)}. "
                f"Choose one, as in {option('--sheet', chosen[0])}"
            )
    sheet = chosen[0] if chosen else max(sheets, key=lambda name: grids[name].size)
    if len(sheets) > 1:
        print(f"Read the sheet {shown(sheet)}, of {some(sheets)}.")
    header, names = header_of(tops[sheet], options)
    grid = grids[sheet].set_axis(grids[sheet].index + 1).iloc[header:]
    if grid.empty or (grid == "").any(axis=None):
        dropped = {place + 1 for name in options.drop for place in matching(names or [], name)}
        for row, column, address in _uncomputed(source, sheet):
            is_dropped = column in dropped or str(column) in options.drop
            if row > header and row not in options.skip_rows and not is_dropped:
                raise InputError(
                    f"cell {address} has a formula whose value is not stored in the file. Open the "
                    "workbook in a spreadsheet program and save it, which computes the values"
                )
    return Table(body(grid, names, options))
