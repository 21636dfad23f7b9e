"""The `learnsweep-report` command."""

import argparse
import functools
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from .._types import InputError
from .build import write_report


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="learnsweep-report",
        description="Write index.html, its figures as PNG and PDF, and findings.json for a "
        "results file, finished or not, or for several as one. It needs no display.",
        epilog="Exit codes: 0 written, 1 I/O error, 2 bad input.",
    )
    parser.add_argument(
        "results", type=Path, nargs="+", metavar="RESULTS.h5", help="one or several results files"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="DIR",
        help="the folder to write; by default RESULTS-report in the current folder",
    )
    parser.add_argument(
        "--audit",
        type=Path,
        metavar="AUDIT.json",
        help="the output of `learnsweep audit --json`, to show beside the verdicts",
    )
    parser.add_argument(
        "--select",
        type=_choice,
        action="append",
        default=[],
        metavar="KEY=VALUE[,VALUE]",
        help="report only on the points with these values; repeat it for other keys",
    )
    parser.add_argument(
        "--workers", type=int, metavar="N", help="how many processes; by default one for each core"
    )
    parser.add_argument("--quiet", action="store_true", help="show no progress")
    figures = parser.add_argument_group(
        "figures", "The scales and limits are those of the curves, or of the figure of --against."
    )
    figures.add_argument(
        "--observable",
        metavar="NAME",
        help="use this in the headlines, tables, rankings, best rates and figures, in place of "
        "eg_sign or else eg. The lowest value counts as the best. alpha_stop changes only the "
        "figures against keys",
    )
    figures.add_argument(
        "--against",
        metavar="KEY",
        help="draw the last mean against this key, in place of those that the report would choose",
    )
    for axis in "xy":
        figures.add_argument(
            f"--{axis}scale", choices=("linear", "log"), help=f"the scale of the {axis} axis"
        )
        figures.add_argument(
            f"--{axis}lim",
            type=float,
            nargs=2,
            metavar=("LOW", "HIGH"),
            help=f"the limits of the {axis} axis",
        )
    figures.add_argument(
        "--size",
        type=float,
        nargs=2,
        metavar=("WIDTH", "HEIGHT"),
        help="give each panel a file of its own, of this size in inches",
    )
    figures.add_argument(
        "--legend", choices=("beside", "inside", "none"), help="where the legends stand"
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('learnsweep')}")
    return parser


def _choice(text: str) -> tuple[str, list[str]]:
    key, _, values = text.partition("=")
    if not values.strip():
        raise argparse.ArgumentTypeError(f"{text} must have the form KEY=VALUE")
    # A comma in parentheses belongs to a formula.
    parts, depth = [""], 0
    for piece in re.split("([(),])", values.strip().removeprefix("[").removesuffix("]")):
        depth += (piece == "(") - (piece == ")")
        parts[-1:] = [parts[-1], ""] if piece == "," and not depth else [parts[-1] + piece]
    return key.strip(), [part.strip() for part in parts]


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(argument_parser().parse_intermixed_args(arguments))
    paths = options.pop("results")
    folder = options.pop("output") or Path(f"{'+'.join(path.stem for path in paths[:3])}-report")
    where: dict[str, list[str]] = {}
    for key, values in options.pop("select"):
        where.setdefault(key, []).extend(values)
    try:
        with warnings.catch_warnings():
            say_once = functools.cache(_say)
            warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {message}")
            print(write_report(paths, folder, where=where, **options))
    except InputError as error:
        return _fail(str(error), 2)
    except OSError as error:
        cause = error.strerror or str(error)
        return _fail(f"{error.filename}: {cause}" if error.filename else cause, 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return 0


def _say(message: str) -> None:
    print("learnsweep-report:", *message.splitlines(), file=sys.stderr)


def _fail(message: str, code: int) -> int:
    _say(message)
    return code
