"""Wide students and classes: how the cost grows, and how it compares with a loop in Numba."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from measuring import MIB, Usage, measure, show, write_sweep
from numba import njit
from numpy.random import Generator
from peers import Work, compare

WIDE = "task: committee, M: 1, learner: network, output_weights: 1/K, eta: K/10"
CLASSES = "task: argmax, learner: sgd"
LAYERED = "task: argmax, learner: network, K: 200, activation: relu, eta_output: 0.1, eta_bias: 1"


@njit(fastmath=True)
def wide_loop(rng: Generator, size: int, steps: int, units: int, is_relu: bool) -> float:
    """The units are the fast index, so that the compiler puts them in vector lanes."""
    w = rng.standard_normal((size, units)) / math.sqrt(size)
    h, force = np.empty(units), np.empty(units)
    for _ in range(steps):
        x = rng.standard_normal(size)
        h[:] = 0
        for j in range(size):
            for k in range(units):
                h[k] += w[j, k] * x[j]
        f = 0.0
        if is_relu:
            for k in range(units):
                f += max(h[k], 0.0)
                force[k] = h[k] > 0
        else:
            for k in range(units):
                f += math.erf(h[k] / math.sqrt(2))
                force[k] = math.sqrt(2 / math.pi) * math.exp(-h[k] * h[k] / 2)
        y = max(x[0], 0.0) if is_relu else math.erf(x[0] / math.sqrt(2))
        for j in range(size):
            gain = (y - f / units) * x[j] / (10 * size)
            for k in range(units):
                w[j, k] += gain * force[k]
    return float(w[0, 0])


@njit(fastmath=True)
def softmax_loop(rng: Generator, size: int, steps: int, classes: int) -> float:
    """Its teachers are the first axes, which saves their fields."""
    w = rng.standard_normal((classes, size)) / math.sqrt(size)
    for _ in range(steps):
        x = rng.standard_normal(size)
        h = w @ x
        delta = -np.exp(h - h.max())
        delta /= -delta.sum()
        delta[np.argmax(x[:classes])] += 1
        for c in range(classes):
            gain = delta[c] / size
            for j in range(size):
                w[c, j] += gain * x[j]
    return float(w[0, 0])


def _loop_time(loop: Callable[..., float], size: int, steps: int, *more: int) -> float:
    rng = np.random.default_rng(1)
    loop(rng, size, 10, *more)
    start = time.process_time()
    loop(rng, size, steps, *more)
    return 1e9 * (time.process_time() - start) / steps


def _growth(build: Path, keys: str, size: int, steps: int) -> None:
    def run(times: list[float]) -> Usage:
        sweep = write_sweep(f"alpha: {times}\nomit: [R]\nsweep: {{N: {size}, {keys}}}")
        options = ("--overwrite", "--quiet", "--threads", "1", "--no-theory")
        return min(measure(build / "learnsweep", "run", sweep, *options) for _ in range(3))

    end = steps / size
    half, whole = run([end / 2]), run([end])
    often = run([end * (n + 1) / 9 for n in range(9)])
    step = 2 * (whole.cpu_seconds - half.cpu_seconds) / steps
    recording = (often.cpu_seconds - whole.cpu_seconds) / 8
    show(
        f"N = {size}, {keys}",
        f"step {1e6 * step:.2f} us, recording {1e3 * recording:.0f} ms, "
        f"peak {often.peak_bytes / MIB:.0f} MiB",
    )


def students(build: Path) -> None:
    for size in (10, 1000):
        for units in (1000, 10_000):
            _growth(build, f"{WIDE}, K: {units}", size, 2 * 10**9 // (units * (size + 10)))
    for classes in (10, 100):
        _growth(build, f"{CLASSES}, M: {classes}, engine: full", 1000, 2 * 10**6 // classes)
        _growth(build, f"{LAYERED}, M: {classes}", 100, 50_000)
    for activation in ("erf", "relu"):
        work = Work(f"{WIDE}, K: 1000, activation: {activation}", 10, 1, 2e5)
        loop = partial(_loop_time, wide_loop, 10, 30_000, 1000, activation == "relu")
        compare(f"Numba over K = 1000, {activation}", loop, partial(work.nanoseconds, build))
    for classes, size, replicas in ((10, 1000, 32), (100, 1000, 1)):
        work = Work(f"{CLASSES}, M: {classes}", size, replicas, 3e4)
        loop = partial(_loop_time, softmax_loop, size, 20_000, classes)
        compare(f"Numba over {classes} classes", loop, partial(work.nanoseconds, build, "--no-theory"))
