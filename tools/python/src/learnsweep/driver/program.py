"""Calling the program: its arguments and environment, and its failures."""

import datetime
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from .._paths import PathLike, expanded
from .._types import InputError, ProgramError
from .finding import find_program
from .sweeps import TEMPORARY_PREFIX, as_yaml, plain

ERROR_PREFIX = "learnsweep: error: "
EXIT_ERROR, EXIT_BAD_INPUT, EXIT_SOME_FAILED, EXIT_STOPPED = 1, 2, 3, 75
#: How mpirun begins a message of its own.
BANNER = re.compile(r"^-{20,}", re.MULTILINE)

_TEMPORARY_PLACE = re.compile(rf"^.*{re.escape(TEMPORARY_PREFIX)}\w+\.yaml(:\d+)*: ", re.MULTILINE)
_SIGNS_OF_A_LAUNCHER = (
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PMI_ID",
    "SLURM_STEP_NUM_TASKS",
)
#: What launchers tell their processes. The user's settings of MPI, and the SLURM job, remain.
_FROM_A_LAUNCHER = re.compile(
    r"OMPI_(?!MCA_|ALLOW_)|OMPI_MCA_(ess|orte_|pmix$|initial_wdir)|PMIX_(?!MCA_)|PMI_|MPI_LOCAL"
    r"|SLURM_(STEP_|STEPID|PROCID|LOCALID|TASK_PID|CPU_BIND)"
)


def environment(*, launched: bool = False) -> dict[str, str]:
    """Keeps the program out of any MPI job or SLURM step that Python itself belongs to.

    Always pass it to a child. By default that would also get what MPI has set behind the back of
    `os.environ`, as it does when mpi4py is imported. A `launched` program has its own launcher.
    """
    if not any(name in os.environ for name in _SIGNS_OF_A_LAUNCHER):
        return dict(os.environ)
    kept = {name: value for name, value in os.environ.items() if not _FROM_A_LAUNCHER.match(name)}
    if not launched:
        kept.pop("SLURM_NTASKS", None)  # the other tasks are not idle, as the program would warn
    return kept


def words_of(command: str | Sequence[str]) -> list[str]:
    return shlex.split(command) if isinstance(command, str) else [str(word) for word in command]


def flags(options: Mapping[str, Any]) -> list[str]:
    """Keyword arguments as the command line spells them: time_limit="2h" is --time-limit 2h."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [word for text in _texts(name, value) for word in (flag, text)]
    return words


def _texts(name: str, value: Any) -> list[str]:
    """The values with which an option is given, once for each."""
    if isinstance(value, datetime.timedelta):
        return [f"{value.total_seconds():f}s"]
    if isinstance(value, os.PathLike):
        return [argument(value)]
    if isinstance(value, Mapping) and name == "set":
        return [
            f"{key}={as_yaml(None if v is None else plain(v, key), flow=True).strip()}"
            for key, v in value.items()
        ]
    if isinstance(value, Mapping):
        choices = {key: _listed(plain(v)) for key, v in value.items()}
        texts = [f"{key}={_text(v)}" for key, listed in choices.items() for v in listed]
    else:
        choices = {name: _listed(plain(value, name))}
        texts = [_text(v) for v in choices[name]]
    # Leaving out an empty selection would select something else.
    if name in ("points", "where") and not (texts and all(choices.values())):
        raise InputError(f"{name} is empty, and so selects no point")
    return [",".join(texts)] if name == "points" else texts


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any) -> str:
    return as_yaml(value, flow=True).strip() if isinstance(value, dict) else str(value)


def argument(path: PathLike) -> str:
    """A path that the program cannot take for an option."""
    text = str(expanded(path))
    return f"./{text}" if text.startswith("-") else text


def tidied(message: str) -> str:
    """Without the file and line of a dictionary's temporary copy, which its user never saw."""
    found = re.match(r"learnsweep: (warning|error): ", message)
    prefix = found[0] if found else ""
    return prefix + _TEMPORARY_PLACE.sub("", message.removeprefix(prefix))


def show(message: str) -> None:
    print(tidied(message), file=sys.stderr, flush=True)


def failure(code: int, lines: Iterable[str]) -> Exception:
    """The exception for an exit code, given what the program and any launcher printed."""
    output = "\n".join(lines)
    _, is_own, message = output.partition(ERROR_PREFIX)
    if not is_own:
        ending = f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}"
        return ProgramError(f"the program {ending}\n{output}".strip())
    message = tidied(BANNER.split(message)[0].strip())
    return InputError(message) if code == EXIT_BAD_INPUT else ProgramError(message)


def call(*arguments: str, quiet: bool = False, accepted: Collection[int] = ()) -> str:
    """What a command prints as its result. Its messages go on to standard error.

    The `accepted` exit codes are no failure if there is a result.
    """
    ended = subprocess.run(
        [find_program(), *arguments],
        stdin=subprocess.DEVNULL,
        env=environment(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    lines = ended.stderr.splitlines()
    if ended.returncode and not (ended.returncode in accepted and ended.stdout):
        raise failure(ended.returncode, lines)
    for line in [] if quiet else lines:
        show(line)
    return ended.stdout
