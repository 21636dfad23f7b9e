"""The memory that a rank needs for a data set of the size of MNIST."""

import subprocess
from pathlib import Path

from measuring import MIB, measure, show, write_sweep

#: In a process of its own, since a child's peak memory starts from that of its parent.
WRITE_DATA = """
import sys, learnsweep, numpy
random = numpy.random.default_rng(1)
x = random.integers(0, 256, (60_000, 784), dtype="uint8").astype(sys.argv[1])
learnsweep.write_data("data.h5", x, x[:, 0] > 127)
"""
SWEEP = """
replicas: 64
alpha: [0, 1]
sweep: {task: data, file: data.h5, learner: [perceptron, bayes-diagonal]}
"""


def data_memory(build: Path) -> None:
    run = (build / "learnsweep", "run", write_sweep(SWEEP), "--overwrite", "--quiet", "--threads")
    for number in ("float64", "float32", "uint8"):
        subprocess.run([build / "venv/bin/python", "-c", WRITE_DATA, number], check=True)
        size = Path("data.h5").stat().st_size
        for threads in (1, 4, 16):
            peak = measure(*run, str(threads)).peak_bytes
            show(
                f"60,000 x 784 {number}, --threads {threads}: peak over data",
                f"{peak / MIB:.0f} MiB / {size / MIB:.0f} MiB = {peak / size:.2f}",
            )
