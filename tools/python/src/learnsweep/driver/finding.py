"""Where the program is, and whether it is as new as this package."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import warnings
from pathlib import Path

from .._types import ProgramError
from .._version import __version__

_HOW_TO_GET_IT = (
    "This copy of the package is the one for analysis alone. Uninstall it and install the wheel "
    "that holds the program, or run tools/demo in learnsweep's source folder and put its folder "
    "build on PATH. "
)
_WHERE_TO_READ = "The variable LEARNSWEEP can name the program's file. See docs/installing.md."


def find_program() -> str:
    """What LEARNSWEEP names, or else the program of this package's wheel, or the one on PATH."""
    named = os.environ.get("LEARNSWEEP")
    found = shutil.which(os.path.expanduser(named or _own_program() or "learnsweep"))  # noqa: PTH111
    if found:
        _warn_if_older(found, Path(found).stat().st_mtime_ns)
        return found
    if named:
        raise ProgramError(f"LEARNSWEEP is {named}, which is not a program. {_WHERE_TO_READ}")
    if own := _own_program():
        raise ProgramError(f"{own} cannot be run. Install the wheel again, where programs may run.")
    raise ProgramError(f"the program learnsweep is not on PATH. {_HOW_TO_GET_IT}{_WHERE_TO_READ}")


def _own_program() -> str | None:
    folder = importlib.util.find_spec("learnsweep_program")
    return str(Path(folder.origin).with_name("learnsweep")) if folder and folder.origin else None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


@functools.cache
def _warn_if_older(program: str, _modified: int) -> None:
    # Under a launcher's variables, only rank 0 would answer.
    alone = {k: v for k, v in os.environ.items() if not k.startswith(("OMPI_", "PMI", "SLURM_"))}
    answer = subprocess.run(
        [program, "--version"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=alone,
        check=False,
    )
    found = re.match(rb"learnsweep (\d+(?:\.\d+)*)", answer.stdout)
    if found and _numbers(version := found[1].decode()) < _numbers(__version__):
        warnings.warn(
            f"the program {program} has version {version}, which is older than this package, "
            f"{__version__}. It lacks later keys, commands and corrections. Install or build the "
            "new one, and see that the variable LEARNSWEEP does not name the old one.",
            stacklevel=4,
        )
