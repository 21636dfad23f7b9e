"""Ranks that see another file, or that stop answering."""

import os
import signal
import socket
import subprocess
import time

import pytest
from runs import DAWDLING, MIXED, Results, checkpoints, mock_commands, rank_pids

HOST = socket.gethostname()
IN_A_JOB = {"SLURM_JOB_ID": "42"}


@pytest.mark.parametrize("writers", ["ranks", "master"])
@pytest.mark.parametrize("local", ["another seed", "an earlier copy", "nothing"])
def test_a_rank_that_sees_another_file_is_refused(learnsweep, writers, local):
    private = "unshare --map-root-user --mount"
    if subprocess.run([*private.split(), "true"], check=False).returncode != 0:
        pytest.skip("this system allows no private mount")
    sweep = learnsweep.write("sweep.yaml", MIXED)
    for folder in ("shared", "local"):
        (learnsweep.folder / folder).mkdir()
    shared, copy = learnsweep.folder / "shared/sweep.h5", learnsweep.folder / "local/sweep.h5"
    learnsweep("run", sweep, "-o", shared, "--memory=1B", expect=3)
    if local == "another seed":
        learnsweep("run", sweep, "-o", copy, "--set=seed=12")
    elif local == "an earlier copy":
        copy.write_bytes(shared.read_bytes())
    before = copy.exists() and copy.read_bytes()

    program = learnsweep.path
    mock_commands(
        learnsweep,
        node=f"""[[ $OMPI_COMM_WORLD_RANK == 1 ]] || exec "$@"
        exec {private} sh -c 'mount --bind local shared && exec "$@"' - "$@" """,
    )
    learnsweep.path = "node"
    run = [program, "run", sweep, "-o", shared, "--writers", writers]
    # Shared memory does not reach into another user namespace.
    loopback = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    errors = learnsweep(*run, ranks=2, env=loopback, expect=1).stderr
    learnsweep.path = program
    assert f"rank 1 on {HOST}" in errors
    assert "shared file system" in errors
    assert (copy.exists() and copy.read_bytes()) == before
    learnsweep("run", sweep, "-o", "whole.h5")
    Results(shared).assert_agrees_with(Results(learnsweep.folder / "whole.h5"))


def start_and_freeze(faulty, rank, *options):
    """Returns once each of two ranks has saved some work, and one of them is frozen."""
    mock_commands(faulty, squeue="echo UNLIMITED", scontrol='echo "$@" >>scontrol.called')
    sweep = faulty.write("sweep.yaml", DAWDLING)
    run = ["run", sweep, "--checkpoint-every=0.1s", "--requeue", *options]
    process = faulty.start(*run, ranks=2, env=IN_A_JOB)
    seen = set()
    faulty.wait_until(lambda: seen.update(checkpoints(faulty.folder / "sweep.h5")) or len(seen) > 9)
    pid = rank_pids(process)[rank]
    os.kill(pid, signal.SIGSTOP)
    return process, pid


def assert_finishes_whole(faulty):
    (faulty.folder / "armed").unlink(missing_ok=True)
    faulty("run", "sweep.yaml")
    faulty("run", "sweep.yaml", "-o", "whole.h5")
    Results(faulty.folder / "sweep.h5").assert_equals(Results(faulty.folder / "whole.h5"))


@pytest.mark.parametrize(
    ("rank", "cause"),
    [(1, "limit"), (1, "signal"), (0, "limit"), pytest.param(0, "signal", marks=pytest.mark.slow)],
)
def test_a_stop_does_not_wait_for_a_silent_rank(faulty, rank, cause):
    process, _ = start_and_freeze(faulty, rank, *(["--time-limit=10s"] if cause == "limit" else []))
    if cause == "signal":
        process.send_signal(signal.SIGUSR1)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 75, errors
    assert f"rank {rank} on {HOST}" in errors
    assert (faulty.folder / "scontrol.called").read_text() == "requeue 42\n"
    if rank == 1:
        assert f"rank 1 on {HOST}" in faulty("status", "sweep.h5").stdout
    assert_finishes_whole(faulty)


@pytest.mark.parametrize("wakes", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_blocks_of_a_silent_rank_go_to_others(faulty, wakes):
    process, pid = start_and_freeze(faulty, 1, "--writers=ranks")
    faulty.wait_until(lambda: faulty.status("sweep.h5")["silent"] == f"rank 1 on {HOST}")
    if wakes:
        os.kill(pid, signal.SIGCONT)
        faulty.wait_until(lambda: not faulty.status("sweep.h5")["silent"])
    (faulty.folder / "armed").unlink()
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    assert ("answers again" in errors) == wakes
    assert faulty.status("sweep.h5")["done"] == 2
    faulty("status", "sweep.h5", "--verify")
    assert_finishes_whole(faulty)


@pytest.mark.slow
def test_a_rank_that_never_starts_cannot_outlast_the_limit(learnsweep):
    mock_commands(learnsweep, node='[[ $OMPI_COMM_WORLD_RANK == 0 ]] || kill -STOP $$; exec "$@"')
    program, learnsweep.path = learnsweep.path, "node"
    run = [program, "run", learnsweep.write("sweep.yaml", MIXED), "--time-limit=15s"]
    assert "silent rank" in learnsweep(*run, ranks=2, expect=75).stderr


# It has two rounds, so a worker's third Bye answers the last roll call.
DOUBLED_ONCE = """
replicas: 16
max_replicas: 32
precision: 1e-6
alpha: [0, 2]
sweep: {task: perceptron, learner: perceptron, N: [10, 20]}
"""
#: Where a rank freezes, the exit code, and whether it can be named. mpirun makes 1 of a 0 that
#: comes without MPI's shutdown.
PHASES = {
    "1 before Init 1": (75, False),
    "1 after Init 1": (75, False),
    "1 before Beat 1": (75, True),
    "1 after Ask 1": (75, True),
    "1 before Bye 1": (75, True),
    "1 after Bye 1": (0, True),
    "1 before Bye 2": (0, True),
    "1 after Bye 2": (0, True),
    "1 before Finalize 1": (1, False),
    "0 before Init 1": (75, False),
    "0 before Round 1": (75, True),
    "0 before Stop 1": (75, True),
    "0 before Round 3": (75, True),
    "0 before Verdict 1": (75, True),
    "0 before Finalize 1": (1, False),
}


@pytest.mark.slow
@pytest.mark.parametrize("place", PHASES)
def test_a_rank_that_freezes_in_any_phase_cannot_hang_the_run(faulty, place):
    code, is_named = PHASES[place]
    # These would otherwise take five minutes.
    limit = ["--time-limit=15s"] if code == 75 and (place[0] == "0" or "Init" in place) else []
    run = ["run", faulty.write("sweep.yaml", DOUBLED_ONCE), *limit]
    errors = faulty(*run, ranks=3, env={"FREEZE": place}, expect=code, timeout=100).stderr
    assert (f"rank {place[0]} on {HOST}" if is_named else "silent rank") in errors
    assert f"rank 2 on {HOST}" not in errors
    assert code == 75 or faulty.status("sweep.h5")["done"] == 64
    assert_finishes_whole(faulty)


@pytest.mark.slow
def test_a_busy_rank_0_is_not_taken_for_silent(learnsweep):
    os.mkfifo(learnsweep.folder / "sweep.yaml")
    process = learnsweep.start("run", "sweep.yaml", ranks=2)
    time.sleep(25)
    learnsweep.write("sweep.yaml", MIXED)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 0, errors
    assert "silent" not in errors


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="no core would be idle")
def test_a_launcher_that_starts_one_rank_is_remarked_on(learnsweep):
    run = ["run", learnsweep.write("sweep.yaml", DOUBLED_ONCE), "--overwrite"]
    assert "started one rank" in learnsweep(*run, ranks=1).stderr
    assert "started one rank" not in learnsweep(*run, "--threads=1", ranks=1).stderr
