"""Times sweeps that nobody chose, each beside its count of operations at the processor's peak.

LEARNSWEEP_FIRST_SEED starts another draw.
"""

import importlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from measuring import json_from, measure, show, write_sweep
from threadpoolctl import threadpool_limits

import learnsweep

SWEEPS = 200
RECORDINGS = 20
MOST_OPERATIONS = 4e9
MOST_SECONDS = 3
Keys = dict[str, Any]


@dataclass(frozen=True)
class Timing:
    title: str
    ideal: float
    simulation: float
    theory: float
    python_extra: float


def _peak() -> float:
    """Operations in a second, of the BLAS product of two matrices."""
    matrix = np.ones((1000, 1000))
    with threadpool_limits(1):
        times = [time.process_time()]
        for _ in range(5):
            np.dot(matrix, matrix.T.copy())
            times.append(time.process_time())
    return float(2e9 / np.diff(times).min())


def _operations(point: Keys, alpha: float, recordings: int) -> float:
    """Of one trajectory. A random number counts as 30, and a unit's response as 40."""
    n, learner = point["N"], point.get("learner", "")
    m: float = point.get("M", 1)
    k: float = point.get("K", m if learner == "sgd" else 1)
    examples = alpha * n
    if point["engine"] == "reduced":
        step = point.get("shells", 1) * (30 * (k + m + 1) + 4 * k * m + 8 * k * k)
        return float(examples * (step + 40 * k) + recordings * 100 * (k + m) ** 2)
    step = n * (32 + 2 * m + 4 * k + 2 * point.get("latent_size", 0)) + 40 * k
    stored = point.get("examples", point.get("pool", 0) * n)
    recording = (n + 100) * (k + m) ** 2 + 2 * stored * n * k
    if learner in ("bayes", "bayes-plugin", "natural-gradient"):
        step += 3 * k**3 * n * n
    if learner.startswith("batch-"):
        recording += 5 * (examples / 2 * n * n + n**3 / 3)
    return float(examples * step + recordings * recording)


def _write(keys: Keys, alpha: float, replicas: int, recordings: int) -> Path:
    times = [alpha * (n + 1) / recordings for n in range(recordings)]
    return write_sweep(json.dumps({"replicas": replicas, "alpha": times, "sweep": keys}))


def _time(program: Path, seed: int, drawn: Any, peak: float) -> Timing:
    # The generator's own kinds come in turns of six.
    is_large, replicas = divmod(seed // 6 % 4, 2)
    replicas = 64 if replicas else 1
    keys = drawn.keys | ({"N": drawn.large} if is_large and "N" in drawn.keys else {})
    recordings = RECORDINGS
    while True:
        sweep = _write(keys, drawn.alpha, replicas, recordings)
        forecast = json_from(program, "check", sweep, "--json")
        point = forecast["points"][0]
        operations = replicas * _operations(point, drawn.alpha, recordings)
        is_slow = 3600 * forecast["core_hours"] > MOST_SECONDS
        if is_slow and operations < MOST_OPERATIONS and recordings > 1:
            recordings //= 4
        elif (is_slow or operations > MOST_OPERATIONS) and point["N"] >= 2 * drawn.keys.get(
            "N", point["N"]
        ):
            keys["N"] //= 2
        else:
            break
    options = ("--overwrite", "--quiet", "--threads", "1", "--no-theory")
    shell = measure(program, "run", sweep, *options)
    start = time.monotonic()
    learnsweep.run(
        sweep, "python.h5", overwrite=True, threads=1, no_theory=True, quiet=True
    ).close()
    python_extra = time.monotonic() - start - shell.seconds
    theory = measure(program, "theory", sweep).cpu_seconds
    title = f"seed {seed}, {replicas} x {point['engine']}, {recordings} times to {drawn.alpha}: "
    title += json.dumps(keys)
    return Timing(title, operations / peak, shell.cpu_seconds, theory, python_extra)


def drawn_timings(build: Path) -> None:
    sys.path.append(str(Path(__file__).parents[2] / "tests" / "system"))
    generator = importlib.import_module("drawn")
    generator.write_tables(Path())
    program, peak = build / "learnsweep", _peak()
    os.environ["LEARNSWEEP"] = str(program)
    idle = _write({"task": "linear", "learner": "sgd", "N": 10}, 1, 1, RECORDINGS)
    start = measure(program, "run", idle, "--quiet", "--threads", "1", "--no-theory").cpu_seconds
    show("the peak, and a run without work", f"{peak / 1e9:.0f} Gflop/s, {1e3 * start:.0f} ms")
    first = int(os.environ.get("LEARNSWEEP_FIRST_SEED", 0))
    timings: list[Timing] = []
    seeds = itertools.count(first)
    while len(timings) < SWEEPS:
        seed = next(seeds)
        try:
            timings.append(_time(program, seed, generator.draw(seed), peak))
        except subprocess.CalledProcessError as error:
            # A drawn start may be impossible on some replica's features, or a point refused.
            if error.returncode not in (2, 3):
                raise
            show(f"seed {seed} is left out", f"exit code {error.returncode}")

    def excess(timing: Timing) -> float:
        return timing.simulation / (start + timing.ideal)

    for name, unit, figure in (
        ("simulation over its operations and the start", "times", excess),
        ("theory", "s", lambda timing: timing.theory),
        ("Python over the shell", "s more", lambda timing: timing.python_extra),
    ):
        figures = sorted(map(figure, timings))
        middle, high = statistics.median(figures), figures[-SWEEPS // 10]
        show(name, f"median {middle:.2f}, nine in ten below {high:.2f} {unit}")
        for timing in sorted(timings, key=figure)[:-6:-1]:
            print(f"  {figure(timing):.2f}; {timing.simulation:.2f} s to simulate {timing.title}")
