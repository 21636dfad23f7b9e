"""The `learnsweep-data` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from .._types import InputError
from .convert import convert
from .options import Options
from .text import unpacked


def _header(text: str) -> int:
    if text.lower() != "none" and not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("give a row's number, counting from 1, or none")
    return 0 if text.lower() == "none" else int(text)


def _mark(text: str) -> str:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(text.lower(), text)
    if len(mark) != 1 or mark.isalnum() or mark in '"\n+-':
        raise argparse.ArgumentTypeError("give one punctuation mark, or the word tab or space")
    return mark


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return name


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="learnsweep-data",
        description="Turn a table into a data file for `task: data`. By default it standardises "
        "the features, encodes text columns and appends a constant. It prints what it did.",
        epilog="Exit codes: 0 written, 1 I/O error, 2 bad input.",
    )
    add = parser.add_argument
    add(
        "table",
        type=Path,
        metavar="TABLE",
        help="a text, ARFF, xlsx, Parquet or .npz file. Text and ARFF may be compressed as .gz, "
        ".bz2 or .xz. For LIBSVM's format, the command says how to convert it",
    )
    add(
        "--label",
        metavar="COLUMN",
        help="the column to predict, in any letter case; in a .npz file, y by default",
    )
    add(
        "-o",
        "--output",
        type=Path,
        metavar="DATA.h5",
        help="the file to write, by default TABLE with .h5. It replaces an earlier data file, but "
        "no other kind of file",
    )
    add("--version", action="version", version=f"%(prog)s {version('learnsweep')}")

    def several(group: argparse._ArgumentGroup, flag: str, name: str, text: str) -> None:
        kind = int if name == "ROW" else str
        group.add_argument(
            flag, nargs="+", action="extend", default=[], type=kind, metavar=name, help=text
        )

    group = parser.add_argument_group("labels and features")
    add = group.add_argument
    add(
        "--classes",
        action="store_true",
        help="take the label's numbers for classes, not targets. A nominal attribute of ARFF and a "
        "categorical of Parquet need no option",
    )
    several(group, "--positive", "CLASS", "the classes that become +1; the others become -1")
    several(group, "--drop", "COLUMN", "leave these columns out")
    several(group, "--keep", "COLUMN", "keep these columns, though they only count the rows")
    several(
        group,
        "--text",
        "COLUMN",
        "take these columns for categories, whatever they hold. A column of names or remarks, or "
        "with over 100 categories, needs this or --drop",
    )
    add(
        "--no-standardise",
        "--no-standardize",
        dest="standardise",
        action="store_false",
        help="keep the features' values",
    )
    add("--no-encode", dest="encode", action="store_false", help="leave text columns out")
    add("--no-constant", dest="constant", action="store_false", help="append no constant")

    group = parser.add_argument_group("missing and wrong values")
    add = group.add_argument
    add("--drop-missing", action="store_true", help="leave out the rows with a missing value")
    several(group, "--missing", "VALUE", "further ways to write a missing value, such as -999")
    add(
        "--replace",
        nargs=2,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="read every cell that says OLD as NEW",
    )
    several(group, "--skip-rows", "ROW", "leave these rows out, such as units or totals")

    add = parser.add_argument_group("how the table is written").add_argument
    add(
        "--header",
        type=_header,
        metavar="ROW",
        help="the row of names, counting from 1. With none, the columns are called 1, 2, ...",
    )
    add(
        "--row-names",
        choices=("yes", "no"),
        help="whether rows with one cell more than there are names begin with their own names, as "
        "R writes them. Needed if an empty column could also be a stray separator",
    )
    add(
        "--separator",
        type=_mark,
        metavar="MARK",
        help="the mark between cells, or the word tab or space. Needed for any but a comma, a "
        "semicolon, a bar or white space",
    )
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, . or ,")
    add("--thousands", type=_mark, metavar="MARK", help="the mark between thousands")
    add(
        "--encoding",
        type=_encoding,
        default="utf-8-sig",
        metavar="NAME",
        help="the encoding of text that is not UTF-8, such as cp1252",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook, if several have the label")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argument_parser()
    given = vars(parser.parse_args(arguments))
    table, output = given.pop("table"), given.pop("output")
    if not given["label"]:
        if table.suffix.lower() != ".npz":
            parser.error("name the column to predict with --label")
        given["label"] = "y"
    if given["decimal"] and given["decimal"] == given["thousands"]:
        parser.error("--decimal and --thousands must differ")
    try:
        convert(table, output or table.parent / f"{unpacked(table).stem}.h5", Options(**given))
        return 0
    except InputError as error:
        message, code = f"{table}: {error}", 2
    except OSError as error:
        message = f"{error.filename or table}: {error.strerror or error}"
        code = 1 if table.is_file() else 2
    except MemoryError:
        message, code = f"{table}: there is not enough memory for this table", 1
    except KeyboardInterrupt:
        message, code = "interrupted", 130
    print("learnsweep-data:", message, file=sys.stderr)
    return code
