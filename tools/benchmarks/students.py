"""Wide students and classes: how the cost grows, and how it compares with a loop in Numba."""

from functools import partial
from pathlib import Path

from measuring import MIB, Usage, json_from, measure, show, write_sweep
from peers import Work, compare, loop_nanoseconds

WIDE = "task: committee, M: 1, learner: network, output_weights: 1/K, eta: K/10"
CLASSES = "task: argmax, learner: sgd"
LAYERED = "task: argmax, learner: network, K: 200, activation: relu, eta_output: 0.1, eta_bias: 1"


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
    memory = json_from(build / "learnsweep", "check", "sweep.yaml", "--json")["memory_bytes"]
    show(
        f"N = {size}, {keys}",
        f"step {1e6 * step:.2f} us, recording {1e3 * recording:.0f} ms, "
        f"check's memory {memory / MIB:.1f} MiB",
    )


def wide_students(build: Path) -> None:
    for size in (10, 1000):
        for units in (1000, 10_000):
            _growth(build, f"{WIDE}, K: {units}", size, 2 * 10**9 // (units * (size + 10)))
    for classes in (10, 100):
        _growth(build, f"{CLASSES}, M: {classes}, engine: full", 1000, 2 * 10**6 // classes)
        _growth(build, f"{LAYERED}, M: {classes}", 100, 50_000)
    from numba_loops import softmax_loop, wide_loop

    for activation in ("erf", "relu"):
        work = Work(f"{WIDE}, K: 1000, activation: {activation}", 10, 1, 2e5)
        loop = partial(loop_nanoseconds, wide_loop, 10, 30_000, 1000, activation == "relu")
        compare(f"Numba over K = 1000, {activation}", loop, partial(work.nanoseconds, build))
    for classes, size, replicas in ((10, 1000, 32), (100, 200, 1)):
        work = Work(f"{CLASSES}, M: {classes}", size, replicas, 1e5)
        loop = partial(loop_nanoseconds, softmax_loop, size, 50_000, classes)
        compare(
            f"Numba over {classes} classes", loop, partial(work.nanoseconds, build, "--no-theory")
        )
