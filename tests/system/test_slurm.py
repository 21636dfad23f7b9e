"""Jobs on a real one-node SLURM, which tests/slurm/cluster starts and stops."""

import os
import shutil
import subprocess
import tempfile

import pytest
from conftest import ROOT
from runs import DAWDLING, MIXED, Results, checkpoints

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    """The words that run a command in the cluster's network."""
    if os.geteuid() != 0 or not shutil.which("slurmctld", path=f"{os.defpath}:/usr/sbin"):
        pytest.skip("needs root, and the packages slurmctld, slurmd, slurm-client and munge")
    if subprocess.run(["unshare", "--net", "--pid", "--fork", "true"], check=False).returncode != 0:
        pytest.skip("needs the right to create namespaces")
    # Not under pytest's folder, whose path may be too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        command = [ROOT / "tests" / "slurm" / "cluster", folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as daemon:
            assert daemon.stdout.readline() == b"ready\n"
            network = f"--net=/proc/{daemon.pid}/ns/net"
            yield ["nsenter", network, "env", f"SLURM_CONF={folder}/slurm.conf"]


class LoginNode:
    def __init__(self, cluster, program):
        self.cluster = cluster
        self.program = program
        self.folder = program.folder

    def __call__(self, *words, expect=0):
        result = subprocess.run(
            [*self.cluster, *map(str, words)],
            cwd=self.folder,
            env=self.program.environment | {"LEARNSWEEP_SITE": str(ROOT / "jobs/slurm/site.sh")},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert result.returncode == expect, result.stderr
        return result

    def submit(self, *arguments):
        return self(self.program.path, "submit", *arguments).stdout.strip()

    def state(self, job):
        return self("squeue", "-h", "-t", "all", "-j", job, "-o", "%T").stdout.strip()

    def log(self, job):
        return "".join(path.read_text() for path in self.folder.glob(f"*-{job}.log"))

    def finish(self, job):
        ends = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")
        self.program.wait_until(lambda: self.state(job) in ends, timeout=400)
        print(self.log(job))
        return self.state(job)

    def assert_whole(self, sweep):
        self.program("run", sweep, "-o", "whole.h5")
        Results(sweep.with_suffix(".h5")).assert_equals(Results(self.folder / "whole.h5"))


@pytest.fixture
def login(cluster, faulty):
    return LoginNode(cluster, faulty)


@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_submit_completes_a_sweep(cluster, learnsweep, launcher):
    login = LoginNode(cluster, learnsweep)
    sweep = learnsweep.write("it's $my sweep.yaml", MIXED)
    job = login.submit(sweep, "--launcher", launcher, "--", "-n", 2, "-c", 2, "--time=10")
    assert login.finish(job) == "COMPLETED"
    assert "on 2 ranks with 2 threads" in login.log(job)
    login.assert_whole(sweep)


def start_dawdling(login, launcher):
    sweep = login.program.write("sweep.yaml", DAWDLING)
    options = ["--launcher", launcher, "--checkpoint-every=0.2s", "--overwrite"]
    job = login.submit(sweep, *options, "--", "-n", 2, "--time=30")
    login.program.wait_until(lambda: checkpoints(login.folder / "sweep.h5"))
    return sweep, job


def assert_requeues_and_finishes(login, sweep, job, cause):
    login.program.wait_until(lambda: "requeueing" in login.log(job), timeout=200)
    (login.folder / "armed").unlink()
    assert login.finish(job) == "COMPLETED"
    assert cause in login.log(job)
    assert "from a saved state" in login.log(job)
    login.assert_whole(sweep)


@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_a_warned_job_checkpoints_requeues_and_finishes(login, launcher):
    sweep, job = start_dawdling(login, launcher)
    login("scancel", "--batch", "--signal=USR1", job)
    assert_requeues_and_finishes(login, sweep, job, "signal USR1")


def test_a_job_finds_its_limit_without_a_warning(login):
    sweep = login.program.write("sweep.yaml", DAWDLING)
    job = login.submit(sweep, "--", "-n", 2, "--time=1", "--signal=B:CONT@1")
    assert_requeues_and_finishes(login, sweep, job, "the time limit")


@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_a_cancelled_job_stays_cancelled_and_a_new_one_finishes(login, launcher):
    sweep, job = start_dawdling(login, launcher)
    login("scancel", job)
    assert login.finish(job) == "CANCELLED"
    (login.folder / "armed").unlink()
    job = login.submit("sweep.h5", "--launcher", launcher, "--", "-n", 3)
    assert login.finish(job) == "COMPLETED"
    assert "from a saved state" in login.log(job)
    login.assert_whole(sweep)


def test_srun_without_a_process_manager_is_refused(login):
    sweep = login.program.write("mixed.yaml", MIXED)
    result = login("srun", "--mpi=none", "-n", 3, login.program.path, "run", sweep, expect=2)
    assert result.stderr.count("one-rank copies") == 1
    assert not (login.folder / "mixed.h5").exists()
