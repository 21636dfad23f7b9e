"""When the lease of another process is believed, with stand-ins for SLURM's commands."""

import os
import re
import shutil
import time

import pytest
from runs import DAWDLING, MIXED, mock_commands, preload, start_until_checkpoint

ELSEWHERE = "host=node7; pid=12; cluster=test; job=42"
CLUSTER = {"SLURM_CLUSTER_NAME": "test"}


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ("echo 41 RUNNING; echo 42 RUNNING", 2),
        ("echo 41 TIMEOUT; echo 42 COMPLETING", 2),
        ("echo Unable to contact slurm controller >&2; exit 1", 2),
        # With PrivateData=jobs, both are said of a colleague's running job.
        ("echo slurm_load_jobs error: Invalid job id specified >&2; exit 1", 2),
        ("true", 2),
        ("[[ $SLURM_CLUSTERS ]] && echo 42 COMPLETED || echo 42 RUNNING", 2),
        ("echo 42 TIMEOUT", 0),
    ],
)
def test_the_lease_of_another_node_ends_with_its_job(learnsweep, answer, code):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep.write("mixed.h5.lease", ELSEWHERE + "\n")
    mock_commands(learnsweep, squeue=answer)
    result = learnsweep("run", sweep, expect=code, env=CLUSTER | {"SLURM_CLUSTERS": "another"})
    assert ("node7, SLURM job 42" in result.stderr) == (code == 2)


@pytest.mark.parametrize(("restarts", "code"), [("1", 2), ("2", 0)])
def test_a_requeued_job_takes_over_its_own_lease(learnsweep, restarts, code):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep.write("mixed.h5.lease", ELSEWHERE + "; restarts=1\n")
    mock_commands(learnsweep, squeue="echo UNLIMITED")
    job = {"SLURM_JOB_ID": "42", "SLURM_RESTART_COUNT": restarts}
    learnsweep("run", sweep, expect=code, env=CLUSTER | job)


@pytest.fixture
def running(faulty):
    """The sweep of a run that is writing to first/sweep.h5."""
    sweep = faulty.write("sweep.yaml", DAWDLING)
    (faulty.folder / "first").mkdir()
    start_until_checkpoint(faulty, "first/sweep.h5", "run", sweep, "-o", "first/sweep.h5")
    return sweep


def copy_folder(program):
    (program.folder / "copy").mkdir()
    for name in ("sweep.h5", "sweep.h5.lease"):
        shutil.copy2(program.folder / "first" / name, program.folder / "copy")
    return program.folder / "copy/sweep.h5.lease"


def is_running(program, results):
    return "Running" in program("status", results).stdout


def test_a_copied_lease_is_void(faulty, running):
    copy_folder(faulty)
    assert not is_running(faulty, "copy/sweep.h5")
    faulty("run", running, "-o", "copy/sweep.h5", "--time-limit=0.1s", expect=75)
    assert is_running(faulty, "first/sweep.h5")


def test_a_lease_holds_under_another_name_of_its_folder(faulty, running):
    (faulty.folder / "link").symlink_to("first")
    # The same inodes at another path, as under a second mount or after a move.
    shutil.copytree(
        faulty.folder / "first",
        faulty.folder / "mount",
        copy_function=lambda source, target: (faulty.folder / target).hardlink_to(source),
        ignore=shutil.ignore_patterns("*.checkpoints"),
    )
    for results in ("link/sweep.h5", "mount/sweep.h5"):
        assert is_running(faulty, results)
        assert "is in use" in faulty("run", running, "-o", results, expect=2).stderr


def test_a_lease_that_does_not_say_where_it_lies_holds(faulty, running):
    lease = copy_folder(faulty)
    lease.write_text(re.sub(r"; (inode|place)=\w+", "", lease.read_text()))
    assert is_running(faulty, "copy/sweep.h5")
    faulty("run", running, "-o", "copy/sweep.h5", expect=2)


@pytest.mark.parametrize("beating", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_another_hosts_lease_is_a_copy_only_if_it_has_no_heartbeat(learnsweep, beating):
    lease = learnsweep.write("mixed.h5.lease", "host=node7; pid=12; place=0; inode=0\n")
    run = learnsweep.start("run", learnsweep.write("mixed.yaml", MIXED))

    def beat_until_it_ends():
        if beating:
            lease.touch()
        return run.poll() is not None

    learnsweep.wait_until(beat_until_it_ends)
    assert run.returncode == (2 if beating else 0)


@pytest.mark.parametrize("beating", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_lease_that_is_renewed_holds_whatever_clock_stamps_it(learnsweep, beating):
    lease = learnsweep.write("mixed.h5.lease", "host=node7; pid=12\n")
    os.utime(lease, (time.time() - 125,) * 2)
    run = learnsweep.start("run", learnsweep.write("mixed.yaml", MIXED))

    def beat_until_it_ends():
        if beating:
            os.utime(lease, (time.time() - 125,) * 2)
        return run.poll() is not None

    learnsweep.wait_until(beat_until_it_ends)
    assert run.returncode == (2 if beating else 0)


def test_the_age_of_a_lease_does_not_depend_on_this_machines_clock(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep("run", sweep)
    learnsweep.write("mixed.h5.lease", "host=node7; pid=12\n")
    preload(
        learnsweep,
        """
        int clock_gettime(clockid_t clock, struct timespec* time) {
          int failed = syscall(SYS_clock_gettime, clock, time);
          if (clock == CLOCK_REALTIME) time->tv_sec += 500;
          return failed;
        }""",
    )
    assert is_running(learnsweep, "mixed.h5")
    assert re.search(r"by itself in 1[0-2]\d s", learnsweep("run", sweep, expect=2).stderr)
