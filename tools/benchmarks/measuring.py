"""What the parts of the benchmarks share."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MIB = 2**20


@dataclass(frozen=True, order=True)
class Usage:
    """What a command took. The peak is that of its largest process."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int


def measure(*command: str | Path) -> Usage:
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(time.monotonic() - start, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss)


def json_from(*command: str | Path) -> Any:
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def show(what: str, figure: str) -> None:
    print(f"{what:<52} {figure}", flush=True)


def write_sweep(text: str) -> Path:
    path = Path("sweep.yaml")
    path.write_text(text + "\n")
    return path
