"""Whole runs on one core, against Numba's loops and against each other.

To hold both sides to AVX2, set LEARNSWEEP_ISA=x86-64-v3, NUMBA_CPU_NAME=znver3 and
NUMBA_CPU_FEATURES=+avx2,+fma,+bmi,+bmi2,+avx,+sse4.2.
"""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measuring import measure, show, write_sweep

ROUNDS = 5


@dataclass(frozen=True)
class Work:
    keys: str
    size: int
    replicas: int
    steps: float

    def nanoseconds(self, build: Path, *more: str) -> float:
        """The processor time of the whole command, for one step of one replica."""
        size = "" if "task: data" in self.keys else f"N: {self.size}, "
        sweep = write_sweep(
            f"replicas: {self.replicas}\nalpha: [{self.steps / self.size}]\n"
            f"sweep: {{{size}{self.keys}}}"
        )
        options = ("--overwrite", "--quiet", "--threads", "1", *more)
        seconds = measure(build / "learnsweep", "run", sweep, *options).cpu_seconds
        return 1e9 * seconds / (self.replicas * self.steps)


def loop_nanoseconds(loop: Callable[..., float], size: int, steps: int, *more: int) -> float:
    rng = np.random.default_rng(1)
    loop(rng, size, 10, *more)
    start = time.process_time()
    cosine = loop(rng, size, steps, *more)
    seconds = time.process_time() - start
    if not cosine > 0.5:
        raise RuntimeError(f"{loop.__name__} has not learnt: its cosine is {cosine}")
    return 1e9 * seconds / steps


def compare(title: str, slow: Callable[[], float], fast: Callable[[], float]) -> None:
    """In turns, so that a change in the machine's speed meets both alike."""
    times = [(slow(), fast()) for _ in range(ROUNDS)]
    first, second = (statistics.median(column) for column in zip(*times, strict=True))
    ratio = statistics.median(a / b for a, b in times)
    show(title, f"{first:,.1f} ns / {second:,.1f} ns = {ratio:.1f}")


def against_numba(build: Path) -> None:
    import numba_loops as loops

    def race(title: str, work: Work, loop: Callable[..., float], steps: int, *more: int) -> None:
        compare(
            f"Numba over {title}, N = {work.size:g} x {work.replicas}",
            lambda: loop_nanoseconds(loop, work.size, steps, *more),
            lambda: work.nanoseconds(build),
        )

    rule = "task: perceptron, learner: perceptron"
    # Skipping steps without a mistake pays more as the error falls, so both stop at alpha = 8.
    for replicas, steps in ((32, 8e6), (8, 24e6), (1, 8e7)):
        work = Work(rule, int(steps / 8), replicas, steps)
        compare(
            f"Numba over reduced x {replicas}",
            lambda: loop_nanoseconds(loops.reduced_perceptron, 10**6, 8 * 10**6),
            lambda work=work: work.nanoseconds(build),  # type: ignore[misc]
        )
    full = f"{rule}, engine: full"
    race("full", Work(full, 1000, 16, 6e4), loops.full_perceptron, 60_000, loops.GAUSSIAN)
    for replicas in (64, 1):
        work = Work(full, 20, replicas, 1.6e6 if replicas > 1 else 2e7)
        race("full", work, loops.full_perceptron, 10**6, loops.GAUSSIAN)
    bayes = f"task: perceptron, learner: bayes, noise: {loops.NOISE}"
    race("bayes", Work(bayes, 10, 32, 1e6), loops.bayes, 10**6)
    race("bayes", Work(bayes, 10, 1, 6e6), loops.bayes, 10**6)
    race("bayes", Work(bayes, 100, 32, 6e4), loops.bayes, 60_000)
    binary = Work(f"{rule}, inputs: binary", 1000, 96, 6e4)
    race("binary", binary, loops.full_perceptron, 60_000, loops.BINARY)
    heavy = Work(f"{rule}, inputs: student-t, dof: {loops.STUDENT_DOF}", 1000, 64, 8e3)
    race("student-t", heavy, loops.full_perceptron, 8000, loops.STUDENT_T)


def against_each_other(build: Path) -> None:
    def race(title: str, slow: Work, fast: Work) -> None:
        compare(title, lambda: slow.nanoseconds(build), lambda: fast.nanoseconds(build))

    for engine, size, steps in (("reduced", 10**6, 8e6), ("full", 1000, 3e4)):
        task = f"task: perceptron, engine: {engine}, learner: "
        race(
            f"a typed rule over the built-in one, {engine}",
            Work(task + "formula, rule: (y - sign(h))/2", size, 32, steps),
            Work(task + "perceptron", size, 32, steps),
        )
    scalar = "learner: bayes-scalar, noise: 0.5"
    probit = Work(f"task: perceptron, {scalar}", 10**5, 32, 1e6)
    logistic = f"task: logistic, {scalar}"
    typed = f"{logistic}, model: formula, log_likelihood: -log(1 + exp(-2*y*h))"
    race("bayes-scalar, logistic over perceptron", Work(logistic, 10**5, 32, 1e6), probit)
    race("the same, typed", Work(typed, 10**5, 32, 1e6), probit)
    committee = "task: committee, learner: sgd"
    race(
        "a committee, 1 replica over 32",
        Work(committee, 10**5, 1, 5e6),
        Work(committee, 10**5, 32, 1e6),
    )
