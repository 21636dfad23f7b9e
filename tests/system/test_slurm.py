"""Jobs on a real two-node SLURM."""

import re
import shlex
import shutil

import h5py
import pytest
from conftest import ROOT
from runs import DAWDLING, MIXED, checkpoints, mock_commands
from slurm_cluster import LoginNode, running_cluster

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    yield from running_cluster()


@pytest.fixture
def login(cluster, faulty):
    node = LoginNode(cluster, faulty)
    yield node
    node("scancel", "--me")  # what a failed test left would hold up the next


@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_submit_completes_a_sweep(cluster, learnsweep, launcher):
    login = LoginNode(cluster, learnsweep)
    sweep = learnsweep.write("it's $my sweep.yaml", MIXED)
    job = login.submit(sweep, "--launcher", launcher, "--", "-N2", "-n", 2, "-c", 2, "--time=10")
    assert login.finish(job) == "COMPLETED"
    assert "on 2 ranks with 2 threads" in login.log(job)
    login.assert_whole(sweep)


def start_dawdling(login, launcher):
    sweep = login.program.write("sweep.yaml", DAWDLING)
    options = ["--launcher", launcher, "--checkpoint-every=0.2s", "--overwrite"]
    job = login.submit(sweep, *options, "--", "-N2", "-n", 2, "--time=30")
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


@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_the_ranks_get_all_the_processors_and_memory(login, launcher):
    sweep = login.program.write("sweep.yaml", DAWDLING)
    allocation = ["-N2", "-n8", "-c2", "--mem-per-cpu=500"]
    job = login.submit(sweep, "--launcher", launcher, "--", *allocation)
    login.program.wait_until(lambda: "on 8 ranks with 2 threads" in login.log(job))
    assert "cpu=16,mem=8000M" in login("scontrol", "show", "step", f"{job}.0").stdout
    (login.folder / "armed").unlink()
    assert login.finish(job) == "COMPLETED"


@pytest.mark.parametrize(
    "arguments",
    [("mixed.yaml", "--overwrite"), ("mixed.h5", "--where=N=30"), ("mixed.h5", "--points=0")],
    ids=lambda arguments: arguments[1],
)
def test_a_job_starts_afresh_after_a_failed_prolog(login, arguments):
    sweep = login.program.write("mixed.yaml", MIXED)
    login.program("run", sweep)
    with h5py.File(login.folder / "mixed.h5", "r+") as file:
        file["eg"][0] = 7
    (login.cluster.folder / "fail-prolog").touch()
    job = login.submit(*arguments, "--", "-N2")
    assert login.finish(job) == "COMPLETED"
    assert "Restarts=1" in login("scontrol", "show", "job", job).stdout
    login.assert_whole(sweep)


SHELLS = ["salloc -N2 -n4", 'srun -N2 -n4 --mpi=pmix --pty "$SHELL"']


@pytest.mark.parametrize("start", SHELLS, ids=["salloc", "srun"])
def test_an_interactive_shell_runs_commands_once_and_steps_on_all_ranks(login, start):
    sweep = login.program.write("mixed.yaml", MIXED)
    login.interactively(
        start,
        login.line("run", sweep, "-o", "plain.h5") + " 2>plain.log",
        "srun --overlap --mpi=pmix " + login.line("run", sweep) + " 2>step.log",
    )
    assert "on 1 rank" in (login.folder / "plain.log").read_text()
    step = (login.folder / "step.log").read_text()
    assert step.count("on 4 ranks") == 1
    assert "error" not in step
    login.assert_whole(sweep)


@pytest.mark.parametrize("start", SHELLS, ids=["salloc", "srun"])
def test_jobs_from_an_interactive_shell_complete(login, start):
    sweep = login.program.write("mixed.yaml", MIXED)
    by_hand = shlex.quote(str(ROOT / "jobs/slurm/sweep.sbatch"))
    plain = shlex.quote(login.line("run", sweep, "-o", "plain.h5"))
    login.interactively(
        start,
        f"export LEARNSWEEP_LAUNCHER=srun LEARNSWEEP_PROGRAM={login.line()}",
        login.line("submit", sweep, "--", "-N2", "-n3") + " >jobs",
        f"sbatch --parsable -N2 -n3 --mem=300 {by_hand} mixed.yaml -o by-hand.h5 >>jobs",
        f"sbatch --parsable -o plain-%j.log --wrap {plain} >>jobs",
    )
    for job, ranks in zip((login.folder / "jobs").read_text().split(), (3, 3, 1), strict=True):
        assert login.finish(job) == "COMPLETED"
        assert f"on {ranks} rank" in login.log(job)
    login.assert_whole(sweep)


def test_a_job_that_an_array_task_submitted_has_its_own_memory_and_requeues_itself(login):
    sweep = login.program.write("sweep.yaml", DAWDLING)
    options = ["--launcher=srun", "--checkpoint-every=0.2s", "--", "-N2", "--mem-per-cpu=200"]
    line = login.line("submit", sweep, *options) + " >child"
    array = ["sbatch", "--parsable", "--wait", "--array=3", "--mem=300", "--wrap", line]
    parent = login(*array).stdout.strip()
    job = (login.folder / "child").read_text().strip()
    login.program.wait_until(lambda: checkpoints(login.folder / "sweep.h5"))
    login("scancel", "--batch", "--signal=USR1", job)
    sweep.write_text("The job needs only its copy, even when it is requeued.")
    login.program.wait_until(lambda: "requeueing" in login.log(job))
    (login.folder / "armed").unlink()
    assert login.finish(job) == "COMPLETED"
    assert "Restarts=0" in login("scontrol", "show", "job", parent).stdout
    login.assert_whole(login.program.write("sweep.yaml", DAWDLING))


def test_the_sites_process_manager_is_used(login):
    settings = login.cluster.folder / "slurm.conf"
    usual = settings.read_text()
    # Which process managers an MPI library can use depends on its build, so the task only reports.
    report = login.program.write(
        "report", "#!/bin/bash\necho PMI-2 ${PMI_RANK-no}, PMIx ${PMIX_RANK-no}"
    )
    report.chmod(0o755)
    try:
        settings.write_text(usual + "MpiDefault=pmi2\n")
        login("scontrol", "reconfigure")
        sweep = login.program.write("mixed.yaml", MIXED)
        job = login.submit(sweep, "--launcher=srun ./report", "--", "-N2")
        assert login.finish(job) == "COMPLETED"
    finally:
        settings.write_text(usual)
        login("scontrol", "reconfigure")
    assert "PMI-2 1, PMIx no" in login.log(job)


def test_the_lease_of_a_colleagues_hidden_job_is_respected(login):
    sweep, job = start_dawdling(login, "mpirun")
    # Only squeue need run as the colleague, who is no administrator.
    squeue = shutil.which("squeue")
    mock_commands(login.program, squeue=f'setpriv --reuid=65534 --clear-groups {squeue} "$@"')
    assert "Invalid job id" in login("squeue", "-j", job, expect=1).stderr
    errors = login(login.program.path, "run", sweep, "--time-limit=1s", expect=2).stderr
    assert f"SLURM job {job}" in errors


def test_a_job_that_slurm_requeued_takes_over_its_own_lease(login):
    sweep, job = start_dawdling(login, "mpirun")
    lease = login.folder / "sweep.h5.lease"
    # As a node that failed would leave it: fresh, and of a process that nobody can examine.
    left = re.sub(r"pid_space=[^;]*", "pid_space=gone", lease.read_text())
    login("scontrol", "requeuehold", job)
    login.program.wait_until(lambda: login.state(job) == "PENDING")
    lease.write_text(left)
    (login.folder / "armed").unlink()
    login("scontrol", "release", job)
    assert login.finish(job) == "COMPLETED"
    login.assert_whole(sweep)
