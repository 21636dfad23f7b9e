"""The `learnsweep-report` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from ..results import InputError
from .build import write_report


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="learnsweep-report",
        description="Write index.html, its figures as PNG and PDF, and findings.json for a "
        "results file, finished or not. It needs no display.",
        epilog="Exit codes: 0 written, 1 I/O error, 2 bad input.",
    )
    parser.add_argument("results", type=Path, metavar="RESULTS.h5")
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
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('learnsweep')}")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    folder = options.output or Path(f"{options.results.stem}-report")
    try:
        print(write_report(options.results, folder, options.audit))
    except InputError as error:
        return _fail(str(error), 2)
    except OSError as error:
        cause = error.strerror or str(error)
        return _fail(f"{error.filename}: {cause}" if error.filename else cause, 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return 0


def _fail(message: str, code: int) -> int:
    print("learnsweep-report:", *message.splitlines(), file=sys.stderr)
    return code
