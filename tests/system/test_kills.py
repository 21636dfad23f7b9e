"""SIGKILL at random moments loses no finished trajectory and changes no bit."""

import collections
import contextlib
import os
import random
import signal
import time

import h5py
import pytest
from runs import Results, rank_pids

SWEEP = """
replicas: 24
alpha: {from: 0, to: 8, points: 9}
sweep:
  - {task: perceptron, learner: perceptron, engine: full, N: [40, 1500], eta: [0.5, 1, 2]}
  - {task: perceptron, learner: adatron, N: [100, 1e5], noise: [0, 0.5], alpha_max: 6}
  - {task: committee, learner: sgd, N: 30, K: [1, 4], eta: 1, precision: 1e-9, max_replicas: 96}
"""
# A life of the file: created, extended in replicas and points, extended in time. The committees
# double their replicas to the limit, and make the datasets virtual.
STAGES = [
    ["--set=alpha=[0, 1, 2, 3]", "--set=replicas=9", "--set=eta=1"],
    ["--set=alpha=[0, 1, 2, 3]"],
    [],
]


def strike(learnsweep, process, pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    if len(pids) == 1:
        # mpirun now tears the job down, and the other ranks save what they can.
        process.wait(timeout=120)
    learnsweep.kill(process)


def is_due_to_double(learnsweep):
    if not (learnsweep.folder / "sweep.h5").exists():
        return False
    return any(point["state"] == "doubling" for point in learnsweep.status("sweep.h5")["short"])


def run_and_kill(learnsweep, chance, arguments, patience):
    """Returns the victim and the phase that was hit, or nothing if the run finished first."""
    folder = learnsweep.folder
    victim = chance.choice(["master", "worker", "job", "plain"])
    aim_at_draft = chance.random() < 0.4
    delay = chance.uniform(0, patience)
    options = ["--checkpoint-every=0.03s", "--writers", chance.choice(["ranks", "master"])]
    ranks = None if victim == "plain" else chance.choice([2, 3])

    def lease():
        with contextlib.suppress(FileNotFoundError):
            return (folder / "sweep.h5.lease").read_bytes()

    stale = lease()
    process = learnsweep.start(*arguments, *options, ranks=ranks)
    # The victims are looked up beforehand, since laying out a file takes only milliseconds.
    pids = [process.pid]
    if ranks:
        learnsweep.wait_until(
            lambda: len(rank_pids(process)) == ranks or process.poll() is not None
        )
        found = [pid for _, pid in sorted(rank_pids(process).items())]
        pids = {"master": found[:1], "worker": found[-1:], "job": [*found, process.pid]}[victim]
    while lease() in (stale, None) and process.poll() is None:
        time.sleep(0.0005)
    deadline = time.monotonic() + delay
    draft = folder / "sweep.h5.draft"
    while time.monotonic() < deadline and not (aim_at_draft and draft.exists()):
        time.sleep(0.0005)
    if process.poll() is not None:
        assert process.returncode == 0, process.communicate()[1]
        return None
    strike(learnsweep, process, pids)
    if process.returncode == 0:
        return None
    if not draft.exists():
        return victim, "computing"
    return victim, "doubling" if is_due_to_double(learnsweep) else "layout"


@pytest.mark.parametrize(
    ("kills", "seed"),
    [(6, 6), *(pytest.param(50, seed, marks=pytest.mark.slow) for seed in range(6))],
)
def test_sigkill_at_random_moments(learnsweep, kills, seed):
    chance = random.Random(seed)
    results = learnsweep.folder / "sweep.h5"
    run = ["run", learnsweep.write("sweep.yaml", SWEEP), "--keep-state"]
    start = time.monotonic()
    learnsweep(*run, "-o", "whole.h5")
    patience = (time.monotonic() - start) / 2
    whole = Results(learnsweep.folder / "whole.h5")

    with h5py.File(learnsweep.folder / "whole.h5") as file:
        assert file["Q"].is_virtual

    hits = collections.Counter()
    while hits.total() < kills:
        results.unlink(missing_ok=True)
        for stage in STAGES:
            finished = Results(results).finished() if results.exists() and stage else set()
            for _ in range(2 if kills < 10 else 5):
                hit = run_and_kill(learnsweep, chance, run + stage, patience)
                if results.exists():
                    learnsweep("status", results, "--verify")
                    now = Results(results)
                    now.assert_agrees_with(whole)
                    assert finished <= now.finished()
                    # Until its extension in time is in place, the file still calls all done.
                    if stage or now.values["q"].shape[2] == 9:
                        finished = now.finished()
                else:
                    assert not finished
                if hit is None:
                    break
                hits[hit] += 1
            learnsweep(*run, *stage)
        Results(results).assert_equals(whole)
        names = {path.name for path in learnsweep.folder.iterdir()}
        assert names == {"sweep.yaml", "sweep.h5", "whole.h5"}
    print(dict(hits))
