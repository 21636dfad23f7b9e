"""The command of the wheel in dist against the build from source, on each kind of work."""

import statistics
import subprocess
import sys
from pathlib import Path

from measuring import measure, show, write_sweep

ROUNDS = 7
PERCEPTRON = "task: perceptron, learner: perceptron"
LOGISTIC = "task: logistic, noise: 0.5"
COMMITTEE = "task: committee, learner: network"
GRADED = "teacher_lengths: sqrt(unit), start: exact, r0: 0.1"
NOISES = "{from: 0.1, to: 1, points: 100}"
#: The command, replicas, last time and grid of about two seconds' work.
WORK = {
    "reduced": ("run", 64, 100, f"{PERCEPTRON}, N: 1e5"),
    "full": ("run", 32, 100, f"{PERCEPTRON}, N: 1000, engine: full"),
    "student-t": ("run", 16, 30, f"{PERCEPTRON}, N: 1000, inputs: student-t, dof: 5"),
    "typed rule": ("run", 64, 60, "task: linear, learner: formula, rule: tanh(y - h), N: 1e5"),
    "bayes": ("run", 64, 300, f"{LOGISTIC}, learner: bayes, N: 100"),
    "batch-map": ("run", 16, 30, f"{LOGISTIC}, learner: batch-map, N: 200"),
    "batch-bayes": ("run", 8, 20, f"{LOGISTIC}, learner: batch-bayes, N: 100"),
    "committee": ("run", 32, 500, f"{COMMITTEE}, K: 4, M: 4, N: 1000"),
    "wide student": ("run", 4, 300, f"{COMMITTEE}, K: 500, eta: 0.001, activation: relu, N: 100"),
    "adam": ("run", 8, 60, "task: linear, learner: sgd, optimiser: adam, eta: 0.1, N: 1000"),
    "sampled error": ("run", 16, 1, f"{COMMITTEE}, K: 3, activation: tanh, inputs: binary, N: 50"),
    "flows": ("theory", 1, 300, f"{COMMITTEE}, K: 4, M: 4, activation: tanh, {GRADED}, N: 1000"),
    "curves of bayes": (
        "theory",
        1,
        1000,
        f"task: logistic, learner: bayes, N: 1e6, noise: {NOISES}",
    ),
}


def wheel_speed(build: Path) -> None:
    wheels = sorted((build.parent / "dist").glob("learnsweep-*manylinux*.whl"))
    if not wheels:
        show("the wheel", "left out; run tools/wheel first")
        return
    subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
    subprocess.run(["venv/bin/pip", "install", "--quiet", "--no-deps", wheels[-1]], check=True)
    programs = (build / "learnsweep", Path("venv/bin/learnsweep").absolute())
    for title, (command, replicas, alpha, grid) in WORK.items():
        times = f"{{from: 0, to: {alpha}, points: 11}}"
        sweep = write_sweep(f"replicas: {replicas}\nalpha: {times}\nsweep: {{{grid}}}")
        options = (
            ["--overwrite", "--quiet", "--threads=1", "--no-theory"] if command == "run" else []
        )
        rounds = [
            [measure(program, command, sweep, *options).cpu_seconds for program in programs]
            for _ in range(ROUNDS)
        ]
        ratio = statistics.median(wheel / source for source, wheel in rounds)
        show(f"{title}: the wheel over the source", f"{ratio:.3f}x of {min(rounds)[0]:.2f} s")
