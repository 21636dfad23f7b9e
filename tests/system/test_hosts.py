"""Runs on three hosts, which tests/hosts/mpirun makes from network namespaces."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, Program
from runs import DAWDLING, MIXED, Results, checkpoints

pytestmark = pytest.mark.slow


@pytest.fixture
def hosts(faulty):
    if subprocess.run(["unshare", "--net", "--pid", "--fork", "true"], check=False).returncode != 0:
        pytest.skip("needs root, with the right to create namespaces")
    with contextlib.closing(Program(ROOT / "tests" / "hosts" / "mpirun", faulty.folder)) as program:
        yield program


def assert_whole(faulty):
    faulty("status", "sweep.h5", "--verify")
    faulty("run", "sweep.yaml", "-o", "whole.h5")
    Results(faulty.folder / "sweep.h5").assert_equals(Results(faulty.folder / "whole.h5"))


@pytest.mark.parametrize("writers", ["auto", "ranks"])
def test_three_hosts_give_the_bits_of_one(hosts, faulty, writers):
    sweep = faulty.write("sweep.yaml", MIXED.replace("replicas: 21", "replicas: 200"))
    assert "on 3 ranks" in hosts(faulty.path, "run", sweep, "--writers", writers).stderr
    assert_whole(faulty)


def descendants(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(word) for task in tasks for word in task.read_text().split()]
    return children + [other for child in children for other in descendants(child)]


def freeze(process):
    for pid in descendants(process.pid):
        if b"OMPI_COMM_WORLD_RANK=2" in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
            os.kill(pid, signal.SIGSTOP)


def cut_the_link(process):
    network = f"--net=/proc/{process.pid}/ns/net"
    subprocess.run(["nsenter", network, "ip", "link", "set", "node3", "down"], check=True)


@pytest.mark.parametrize("fault", [freeze, cut_the_link])
@pytest.mark.parametrize("limited", [False, True])
def test_a_host_that_falls_silent_does_not_hang_the_run(hosts, faulty, fault, limited):
    sweep = faulty.write("sweep.yaml", DAWDLING.replace("replicas: 2", "replicas: 3"))
    limit = ["--time-limit=20s"] if limited else []
    # Once the ranks have ended, mpirun itself would go on waiting for a host that is cut off.
    timeout = ["--timeout", 30 if limited else 50] if fault is cut_the_link else []
    process = hosts.start(*timeout, faulty.path, "run", sweep, "--checkpoint-every=0.1s", *limit)
    seen = set()
    hosts.wait_until(lambda: seen.update(checkpoints(faulty.folder / "sweep.h5")) or len(seen) > 20)
    fault(process)
    faulty.wait_until(lambda: faulty.status("sweep.h5")["silent"] == "rank 2 on node3")
    if not limited:
        (faulty.folder / "armed").unlink()
    errors = process.communicate(timeout=120)[1]
    assert "rank 2 on node3 has been silent" in errors
    status = faulty.status("sweep.h5")
    ending = status["runs"][-1]["outcome"], status["done"], status["running"]
    assert ending == (("stopped", 0, False) if limited else ("complete", 3, False))
    if limited or not timeout:
        assert process.returncode == (75 if limited else 0), errors
    (faulty.folder / "armed").unlink(missing_ok=True)
    faulty("run", sweep)
    assert_whole(faulty)
