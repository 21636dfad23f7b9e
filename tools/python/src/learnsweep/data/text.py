"""Tables in text files: with a separator or in ARFF, and perhaps compressed."""

import bz2
import csv
import gzip
import itertools
import lzma
import re
import shlex
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
from scipy.io import arff

from .._types import InputError
from .cells import Notation, as_text, notations_for
from .layout import TOP_ROWS, Rows, Table, body, filled, fit, has_fractions, header_of, matching
from .options import Options
from .wording import shown

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "white space"}
COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_LIBSVM_ROW = re.compile(r"[+-]?[\d.]+(\s+qid:\d+)?(\s+\d+:[-+\d.eE]+)*")


def unpacked(path: Path) -> Path:
    """The name that the file has without its compression."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def _opened(path: Path, options: Options) -> TextIO:
    opener = COMPRESSED.get(path.suffix.lower(), open)
    stream: TextIO = opener(path, "rt", encoding=options.encoding)
    return stream


def _split(lines: list[str], mark: str) -> Rows:
    if mark == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    rows = [
        list(map(as_text, row)) for row in csv.reader(lines, delimiter=mark, skipinitialspace=True)
    ]
    # numpy.savetxt puts "# " before the names.
    return [row[1:] if mark == " " and row[:1] == ["#"] else row for row in rows]


def _has_several_numbers(cell: str) -> bool:
    numbers = [word for word in cell.split() if Notation().number(word) is not None]
    return len(numbers) > 1 and not notations_for([cell])


def _separator(splits: dict[str, Rows], options: Options) -> str:
    """Names and cells may have spaces in them, so white space must do what no mark does."""
    mark = max((mark for mark in splits if mark != " "), key=lambda m: fit(splits[m], options))
    named, usual = fit(splits[mark], options)
    spaced_names, width = fit(splits[" "], options)
    if width < 2:
        return mark
    if usual < 2:
        return mark if named else " "
    start = next(place for place, row in enumerate(splits[" "]) if filled(row) == width)
    if any(filled(row) not in (0, width) for row in splits[" "][start:]):
        return mark
    if mark != "\t":
        return " " if spaced_names and not named else mark
    rows = [row for row in splits[mark][start:] if any(row)]
    is_ragged = len(set(map(len, rows))) > 1 or any(_has_several_numbers(c) for c in rows[-1])
    return " " if is_ragged or (spaced_names and not named) else mark


def _refuse_libsvm(path: Path, top: list[str]) -> None:
    lines = [line for text in top if (line := text.partition("#")[0].strip())]
    if not any(":" in line for line in lines) or not all(map(_LIBSVM_ROW.fullmatch, lines)):
        return
    arrays = str(unpacked(path).with_suffix(".npz"))
    script = (
        "import sys, numpy, sklearn.datasets as d; x, y = d.load_svmlight_file(sys.argv[1]); "
        "numpy.savez(sys.argv[2], x=x.toarray(), y=y)"
    )
    raise InputError(
        "it is in the sparse LIBSVM format, which is not read. Convert it with scikit-learn:\n"
        f"  {shlex.join(['python', '-c', script, str(path), arrays])}\n"
        f"  {shlex.join(['learnsweep-data', arrays])}"
    )


def _has_row_names(names: list[str], lines: list[str], mark: str, options: Options) -> bool:
    """Whether these rows begin with a cell that has no heading, as R writes its row names."""
    rows = list(filter(any, (list(map(as_text, row)) for row in csv.reader(lines, delimiter=mark))))
    if not rows or statistics.mode(map(len, rows)) != len(names) + 1:
        return False
    if options.row_names:
        return options.row_names == "yes"
    cells = pd.DataFrame(itertools.zip_longest(*rows, fillvalue="")).T
    first = cells[0][cells[0] != ""]
    if first.empty or not first.is_unique or has_fractions(first):
        return False
    numbers = list(map(Notation().number, first))
    counts = numbers == list(range(1, len(first) + 1))
    is_quoted = next(line for line in lines if line.strip()).startswith('"')
    # An empty cell may as well be a separator that closes the row, or a second blank.
    width = max(place + 1 for place, name in enumerate(["?", *names[1:]]) if name)
    doubtful = cells.iloc[:, 1:] if mark.isspace() else cells[[width]]
    if (2 * (doubtful != "").sum() >= len(first)).all():
        # Other whole numbers may as well be the first halves of numbers with decimal commas.
        return mark != "," or is_quoted or counts or None in numbers
    # Only R quotes its row numbers and leaves other numbers bare.
    if counts and is_quoted and re.search(rf"{re.escape(mark)}-?\d", "".join(lines)):
        return True
    is_unordered = None not in numbers and not first.map(Notation().number).is_monotonic_increasing
    if is_unordered and not is_quoted and matching(names[width - 1 : width], options.label):
        return False
    raise InputError(
        "the rows have one cell more than there are names, and one cell is usually empty. Give "
        f"--row-names yes if the first cell, such as {shown(first.iloc[0])}, names its row, as R "
        f"writes it. Give --row-names no if that cell belongs to {shown(names[0])}"
    )


def read_text(path: Path, options: Options) -> Table:
    with _opened(path, options) as stream:
        top = list(itertools.islice(stream, TOP_ROWS + (options.header or 0)))
        if not options.separator:
            _refuse_libsvm(path, top)
        splits = {mark: _split(top, mark) for mark in options.separator or SEPARATORS}
        separator = options.separator or _separator(splits, options)
        rows = splits[separator]
        header, names = header_of(rows, options)
        # R puts one blank between cells, so there two blanks enclose an empty cell.
        mark = "\t" if separator == " " and "\t" in top[header - 1] else separator
        is_shifted = bool(names and _has_row_names(names, top[header:], mark, options))
        stream.seek(0)
        try:
            grid = pd.read_csv(
                stream,
                sep=r"\s+" if separator == " " and not is_shifted else mark,
                skiprows=header,
                # One more than is needed, so that a cell too many gets a message of its own.
                names=range(max(map(len, rows)) + 1 + is_shifted),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=mark != " ",
            )
        except pd.errors.ParserError as error:
            raise InputError(
                "a row has too many cells, or a quotation mark is never closed. A decimal comma "
                f"or a separator in a cell needs quotes. pandas says: {str(error).strip()}"
            ) from error
    if separator != ",":
        print(f"The columns are separated by {SEPARATORS.get(separator, shown(separator))}.")
    grid.index = pd.RangeIndex(header + 1, header + 1 + len(grid))
    if names and any(any(row) and len(row) > len(names) for row in rows[header:]):
        # A closing separator must not pass for an unnamed column, which --drop could leave out.
        names = names[: max((place + 1 for place, name in enumerate(names) if name), default=0)]
    if is_shifted:
        print("Left out the first cell of each row, which has no heading and so names the row.")
        grid = grid.drop(columns=0)
    return Table(body(grid, names, options), separator)


def read_arff(path: Path, options: Options) -> Table:
    with _opened(path, options) as stream:
        try:
            records, about = arff.loadarff(stream)
        except UnicodeDecodeError:
            raise
        except (NotImplementedError, ValueError, IndexError) as error:
            raise InputError(
                f"SciPy cannot read this ARFF file ({error}). It reads neither strings nor sparse "
                "rows, and no quotes that the first row lacks. Save it as CSV, as Weka can"
            ) from error
    cells = pd.DataFrame(records, index=pd.RangeIndex(1, len(records) + 1))
    texts = []
    for place, name in enumerate(about.names()):
        kind, categories = about[name]
        if kind != "nominal":
            continue
        cells[name] = np.where(records[name] == b"?", "", records[name].astype(str)).astype(object)
        # Two numbers keep their order, which as texts "+1" and "-1" would not.
        if len(categories) > 2 or None in map(Notation().number, categories):
            texts.append(place)
    return Table(cells.set_axis(list(map(as_text, cells)), axis="columns"), texts=texts)
