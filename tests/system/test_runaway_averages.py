"""Averages that would take too long give up or are interrupted, and exit code 0 means complete."""

import subprocess
import sys
import time

import h5py
import numpy as np
import pytest

HEAD = "replicas: 2\nalpha: [0, 1]\n"
STAIRS = """sweep:
  {task: linear, noise: 0.5, learner: formula, rule: "round(8*(y-h)*abs(h))/8", eta: 0.1, N: 100}
"""
# A child inherits its parent's peak memory, so a small parent has to measure it.
PRINT_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def waves(frequency):
    return f"""{HEAD}measure: {{m: "mean(sign(sin({frequency}*h*b)))"}}
sweep: {{task: perceptron, learner: hebb, N: 100}}
"""


def texts_of(learnsweep, name):
    with h5py.File(learnsweep.folder / "s.h5") as file:
        return file[name][0].tobytes().decode()


def test_a_theory_with_too_many_jumps_gives_up_within_its_memory(learnsweep):
    run = learnsweep.command("run", learnsweep.write("s.yaml", HEAD + STAIRS), "--memory=200M")
    printed = subprocess.check_output(
        [sys.executable, "-c", PRINT_PEAK, *run], cwd=learnsweep.folder, env=learnsweep.environment
    )
    assert int(printed.split()[-1]) < 200e3
    assert learnsweep.status("s.h5")["complete"]
    assert "too much work or memory" in texts_of(learnsweep, "theory_note")


@pytest.mark.parametrize("frequency", [1e4, pytest.param(100, marks=pytest.mark.slow)])
def test_a_mean_with_too_many_jumps_is_nan_with_a_reason(learnsweep, frequency):
    theory = frequency == 1e4
    options = [] if theory else ["--no-theory", "--set=replicas=1", "--set=alpha=[1]"]
    learnsweep("run", learnsweep.write("s.yaml", waves(frequency)), *options)
    with h5py.File(learnsweep.folder / "s.h5") as file:
        assert np.isnan(file["m"][:]).all()
        assert np.isfinite(file["eg"][:]).all()
    for name in ["message", "theory_note"] if theory else ["message"]:
        assert "m is NaN, since its average" in texts_of(learnsweep, name)


@pytest.mark.parametrize("options", [[], ["--no-theory"], ["--no-theory", "--set=engine=full"]])
def test_a_long_mean_heeds_the_time_limit(learnsweep, options):
    start = time.monotonic()
    run = ["run", learnsweep.write("s.yaml", waves(100)), "--time-limit=0.5s", *options]
    assert "left behind" not in learnsweep(*run, expect=75).stderr
    assert time.monotonic() - start < 5
    assert learnsweep.status("s.h5")["pending"] == 2


def test_a_theory_that_fails_is_no_success_and_is_tried_again(faulty):
    sweep = HEAD + "sweep: {task: perceptron, learner: faulty, N: 10, fault: theory}"
    errors = faulty("run", faulty.write("s.yaml", sweep), expect=3).stderr
    assert "has no theory: out of memory" in errors
    assert not faulty.status("s.h5")["complete"]
    (faulty.folder / "armed").unlink()
    faulty("run", "s.yaml")
    assert faulty.status("s.h5")["complete"]
