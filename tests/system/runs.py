"""Sweeps and checks that the tests of the runner share."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
from conftest import session_members

PENDING, DONE, DIVERGED, FAILED = range(4)

MIXED = """
seed: 11
replicas: 21
alpha: {from: 0, to: 4, points: 5}
sweep:
  task: perceptron
  learner: [perceptron, adatron]
  engine: [full, reduced]
  N: [30, 500]
  noise: [0, 0.3]
  eta: [0.5, 1]
"""

# It would take days, so a test can stop it whenever it likes.
ENDLESS = """
replicas: 64
alpha: [0, 1e5]
sweep: {task: perceptron, learner: perceptron, N: 1e9}
"""

# With the faulty program it takes an hour while armed, and no time otherwise.
DAWDLING = """
replicas: 2
alpha: [0, 0.1, 20000]
sweep: {task: perceptron, learner: faulty, N: 10, fault: dawdle}
"""


class Results:
    """A results file in memory, with its points known by their keys and not by their numbers."""

    def __init__(self, path):
        with h5py.File(path, locking=False) as file:
            # First, since during a run only the values that it calls done are final.
            self.status = file["status"][:]
            keys = {key: file[key][:] for key in sorted(file.attrs["keys"].split())}
            self.values = {name: file[name][:] for name in file.attrs["quantities"].split()}
        self.points = [
            " ".join(
                f"{key}={value.decode() if isinstance(value, bytes) else value}"
                for key, value in ((key, column[point]) for key, column in keys.items())
                if value == value and value != b""
            )
            for point in range(len(self.status))
        ]

    def finished(self):
        return {
            (self.points[point], replica)
            for point, replica in np.argwhere(np.isin(self.status, (DONE, DIVERGED)))
        }

    def assert_agrees_with(self, whole):
        """Each finished trajectory has the bits that it has in `whole`."""
        for point, keys in enumerate(self.points):
            other = whole.points.index(keys)
            replicas = np.flatnonzero(np.isin(self.status[point], (DONE, DIVERGED)))
            assert (self.status[point, replicas] == whole.status[other, replicas]).all()
            for name in ("q", "r", "eg"):
                mine = self.values[name][point, replicas]
                theirs = whole.values[name][other, replicas, : mine.shape[1]]
                assert mine.tobytes() == theirs.tobytes(), f"{name} differs at {keys}"

    def assert_equals(self, whole):
        assert self.finished() == whole.finished()
        assert self.finished()
        order = [self.points.index(keys) for keys in whole.points]
        for name, values in whole.values.items():
            assert self.values[name][order].tobytes() == values.tobytes(), f"{name} differs"


def checkpoints(results):
    return set(Path(f"{results}.checkpoints").glob("*.checkpoint"))


def planned(result):
    """From a run's first line: the trajectories to compute, and those with a saved state."""
    found = re.search(r"(\d+) trajector\w+ to compute(?: \((\d+) from)?", result.stderr)
    assert found, result.stderr
    return int(found[1]), int(found[2] or 0)


def rank_pids(process):
    """The process of each rank that mpirun has started."""
    pids = {}
    for pid in session_members(process.pid):
        with contextlib.suppress(OSError):
            for entry in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                if entry.startswith(b"OMPI_COMM_WORLD_RANK="):
                    pids[int(entry.partition(b"=")[2])] = pid
    return pids


def start_until_checkpoint(program, results, *arguments, **options):
    """Starts a run, and returns once it has saved a new checkpoint."""
    before = checkpoints(program.folder / results)
    process = program.start(*arguments, "--checkpoint-every", "0.05s", **options)
    program.wait_until(
        lambda: checkpoints(program.folder / results) - before or process.poll() is not None
    )
    assert process.poll() is None, process.communicate()[1]
    return process


def run_through_stops(program, sweep, limit):
    """Runs to the end on three threads, under time limits that double from `limit` seconds."""
    while code := program(
        "run", sweep, "--threads=3", f"--time-limit={limit}s", expect=None
    ).returncode:
        assert code == 75
        limit *= 2


def mock_commands(program, **scripts):
    """Puts shell scripts first on the program's PATH."""
    folder = program.folder / "bin"
    folder.mkdir(exist_ok=True)
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (folder / name).chmod(0o755)
    program.environment["PATH"] = f"{folder}{os.pathsep}{program.environment['PATH']}"


def preload(program, source):
    """Has the program call these C functions in place of the system's."""
    headers = ("errno.h", "time.h", "unistd.h", "sys/syscall.h", "sys/xattr.h")
    text = "".join(f"#include <{name}>\n" for name in headers) + source
    library = program.folder / "stand-in.so"
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=text, text=True, check=True)
    program.environment["LD_PRELOAD"] = str(library)
    options = program.environment.get("ASAN_OPTIONS", "")
    program.environment["ASAN_OPTIONS"] = f"{options}:verify_asan_link_order=0"
