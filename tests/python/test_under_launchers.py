"""A script that is itself one of a launcher's processes."""

import os
import subprocess
import sys

import pytest

import learnsweep

pytest_plugins = ["python.driving"]

SCRIPT = """
import os, sys
import learnsweep

size = 10 + int(os.environ["OMPI_COMM_WORLD_RANK"])
sweep = {"replicas": 2, "alpha": [0, 1], "sweep": dict(task="perceptron", learner="hebb", N=size)}
assert learnsweep.check(sweep)["points"][0]["N"] == size
assert learnsweep.theory(sweep)["N"].item() == size
for call, ranks in enumerate([None, None, 2]):
    with learnsweep.run(sweep, f"{size}-{call}.h5", ranks=ranks) as ds:
        assert ds["N"].item() == size and ds["eg"].notnull().all()
"""
SWEEP = {"replicas": 2, "alpha": [0, 1], "sweep": {"task": "perceptron", "learner": "hebb", "N": 9}}


def test_each_call_of_each_rank_runs_its_own_sweep(shell):
    shell.path = sys.executable
    shell(shell.write("script.py", SCRIPT), ranks=2, timeout=60)
    assert len(list(shell.folder.glob("1[01]-[012].h5"))) == 6


@pytest.mark.usefixtures("shell")
@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_STEP_NUM_TASKS": "4", "SLURM_NTASKS": "4", "SLURM_PROCID": "2"},
        {"SLURM_STEP_NUM_TASKS": "4", "SLURM_NTASKS": "4", "PMIX_RANK": "2"},
        {"PMI_RANK": "1", "PMI_SIZE": "2"},
    ],
)
def test_a_task_of_srun_or_hydra_runs_alone(variables, monkeypatch, capfd):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with learnsweep.run(SWEEP) as ds:
        assert ds["eg"].notnull().all()
    assert learnsweep.theory(SWEEP)["theory_eg"].notnull().all()
    assert "warning" not in capfd.readouterr().err


@pytest.mark.usefixtures("shell")
def test_what_a_library_has_set_does_not_reach_the_program():
    """As MPI does when mpi4py is imported."""
    os.putenv("OMPI_COMM_WORLD_RANK", "1")
    try:
        assert subprocess.check_output(["printenv", "OMPI_COMM_WORLD_RANK"]) == b"1\n"
        assert learnsweep.check(SWEEP)["points"][0]["N"] == 9
    finally:
        os.unsetenv("OMPI_COMM_WORLD_RANK")
