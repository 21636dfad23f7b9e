"""Reading a table in any of its formats."""

import errno
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from .._types import InputError
from .cells import as_text
from .labels import hot_places
from .layout import Table, matching, no_such_column
from .options import Options
from .text import read_arff, read_text, unpacked
from .wording import counted, listed, shown
from .workbook import read_workbook

UNREAD = (".xls", ".ods", ".numbers", ".npy", ".mat", ".h5", ".json", ".zip", ".tar", ".tgz")


def read_table(path: Path, options: Options) -> Table:
    suffix = unpacked(path).suffix.lower()
    binary = dict.fromkeys((".xlsx", ".xlsm"), read_workbook)
    binary |= {".parquet": _parquet, ".pq": _parquet, ".npz": _arrays}
    if suffix in UNREAD:
        raise InputError(
            f"{suffix} files are not read. Unpack it, or save it as CSV, xlsx, Parquet or .npz"
        )
    if suffix in binary and unpacked(path) != path:
        raise InputError("only text files are read while compressed. Unpack it")
    reader = binary.get(suffix, read_arff if suffix == ".arff" else read_text)
    path.open("rb").close()  # A missing file gets the system's message, in every format.
    try:
        table = reader(path, options)
    except (InputError, MemoryError):
        raise
    # The libraries have no common class for a damaged file.
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        if isinstance(error, UnicodeError) and suffix not in binary:
            raise InputError(
                f"it is not {options.encoding.removesuffix('-sig')} text. Give its encoding: Excel "
                "on Windows often needs --encoding cp1252, or --encoding utf-16 for 'Unicode text'"
            ) from error
        raise InputError(
            f"it is damaged, or cannot be read as a {path.suffix or 'text'} file: "
            f"{str(error) or type(error).__name__}"
        ) from error
    if not len(table.cells):
        raise InputError("the table has no rows of data")
    return table


def _numbered(cells: pd.DataFrame) -> Table:
    cells = cells.set_axis(list(map(as_text, cells.columns)), axis="columns")
    return Table(cells.set_axis(pd.RangeIndex(1, len(cells) + 1)))


def _parquet(path: Path, options: Options) -> Table:
    cells = pd.read_parquet(path)
    named = [name for name in cells.index.names if name is not None and name not in cells]
    return _numbered(cells.reset_index(named) if named else cells)


def _arrays(path: Path, options: Options) -> Table:
    """Each array with a row for every label gives columns, as `x` gives `x[1]`, `x[2]`, …"""
    if not zipfile.is_zipfile(path):
        raise InputError("it is not a .npz file, as numpy.savez writes them, or it is cut short")
    with np.load(path) as file:
        names = list(file)
        if not (places := matching(names, options.label)):
            raise no_such_column(names, options.label)
        label = file[names[places[0]]]
        if is_one_hot := label.ndim == 2 and label.shape[1] > 1:
            label = hot_places(label, names[places[0]])
        if not label.ndim or label.size != len(label) or not label.size:
            raise InputError(
                f"the label needs one value for each example, but its shape is {label.shape}"
            )
        dropped = {place for name in options.drop for place in matching(names, name)}
        parts, others = [], []
        for place, name in enumerate(names):
            if is_one_hot and place == places[0]:
                parts.append(pd.DataFrame({name: pd.Categorical(label)}))
                continue
            array = np.zeros(len(label)) if place in dropped else np.asarray(file[name])
            if array.shape[:1] != label.shape[:1]:
                others.append(f"{shown(name)} of shape {array.shape}")
                continue
            flat = array.reshape(len(array), -1).astype(array.dtype.newbyteorder("="), copy=False)
            numbered = [f"{name}[{i + 1}]" for i in range(flat.shape[1])]
            parts.append(pd.DataFrame(flat, columns=[name] if len(numbered) == 1 else numbered))
    if others:
        print(f"Left out {listed(others)}, since the label has {counted(len(label), 'row')}.")
    return _numbered(pd.concat(parts, axis="columns"))
