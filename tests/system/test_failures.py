"""Failures stay local, and `rerun` makes them good."""

import resource

import h5py
import pytest
from runs import DAWDLING, DONE, FAILED, MIXED, Results, planned, rank_pids, start_until_checkpoint

FAULTS = """
replicas: 6
alpha: [0, 5]
sweep:
  - {task: perceptron, learner: faulty, N: 300, fault: [none, FAULT], eta: 1}
  - {task: perceptron, learner: faulty, N: [20, 300], eta: [2, 3]}
"""


def assert_heals(faulty, sweep):
    (faulty.folder / "armed").unlink()
    faulty("run", sweep, "-o", "whole.h5")
    sweep.unlink()
    assert planned(faulty("rerun", "sweep.h5"))[0] == 6
    Results(faulty.folder / "sweep.h5").assert_equals(Results(faulty.folder / "whole.h5"))


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_point_that_throws_fails_alone(faulty, ranks):
    sweep = faulty.write("sweep.yaml", FAULTS.replace("FAULT", "throw"))
    assert faulty("run", sweep, ranks=ranks, expect=3).stderr.count("the fuse blew") == 1
    status = Results(faulty.folder / "sweep.h5").status
    assert (status[1] == FAILED).all()
    assert (status == DONE).sum() == 30
    assert "the fuse blew" in faulty("status", "sweep.h5").stdout
    assert_heals(faulty, sweep)


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_point_that_kills_its_rank_does_not_hold_up_the_rest(faulty, ranks):
    sweep = faulty.write("sweep.yaml", FAULTS.replace("FAULT", "kill"))
    for _ in range(6):
        assert faulty("run", sweep, ranks=ranks, expect=None).returncode not in (0, 3, 75)
        if faulty.status("sweep.h5")["done"] == 30:
            break
    else:
        pytest.fail("the innocent points never finished")
    assert_heals(faulty, sweep)


def test_a_point_beyond_the_memory_fails_at_once(faulty):
    sweep = faulty.write("sweep.yaml", DAWDLING.replace("N: 10", "N: [10, 1e7]"))
    process = faulty.start("run", sweep, "--memory", "10M", "--quiet")
    line = process.stderr.readline()
    assert "failed" in line
    assert "--memory" in line
    assert "10.0 MiB" in line
    faulty.wait_until(lambda: faulty.status("sweep.h5")["failed"] == 2)
    (faulty.folder / "armed").unlink()
    assert process.wait(timeout=120) == 3
    assert faulty.status("sweep.h5")["done"] == 2


def test_a_blow_up_is_a_result(learnsweep):
    sweep = "replicas: 3\nalpha: [0, 5]\nsweep: {task: walk, N: 1000, q0: [0, 2]}"
    result = learnsweep("run", learnsweep.write("sweep.yaml", sweep), "--quiet")
    assert result.stderr.count("diverged") == 1
    status = learnsweep.status("sweep.h5")
    assert (status["done"], status["diverged"]) == (3, 3)


def test_rerun_recomputes_just_the_chosen_points(learnsweep):
    learnsweep("run", learnsweep.write("mixed.yaml", MIXED))
    results = learnsweep.folder / "mixed.h5"
    whole = Results(results)
    with h5py.File(results, "r+") as file:
        file["q"][3] = -1
    assert planned(learnsweep("rerun", results, "--points", "3,7-8", ranks=2)) == (63, 0)
    Results(results).assert_equals(whole)
    where = ["--where=n=5e2", "--where=Learner=ADATRON", "--where=eta=.5", "--where=eta=1"]
    assert planned(learnsweep("rerun", results, *where)) == (168, 0)
    Results(results).assert_equals(whole)

    before = results.read_bytes()
    for choice, remedy in [
        ("--where=nosie=0", "noise"),
        ("--where=N=7", "30 and 500"),
        ("--where=N", "KEY=VALUE"),
        ("--points=32", "0 to 31"),
        ("--points=1,,2", "0 to 31"),
    ]:
        assert remedy in learnsweep("rerun", results, choice, expect=2).stderr
    assert results.read_bytes() == before


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("choice", ["--where=learner=bayes", "--points=0,1"])
def test_rerun_erases_nothing_if_a_chosen_point_is_beyond_the_memory(learnsweep, choice, ranks):
    sweep = "replicas: 4\nalpha: [0, 1]\nsweep: {task: perceptron, learner: [hebb, bayes], N: 200}"
    learnsweep("run", learnsweep.write("sweep.yaml", sweep))
    results = learnsweep.folder / "sweep.h5"
    before = results.read_bytes()
    errors = learnsweep("rerun", results, choice, "--memory=100K", ranks=ranks, expect=2).stderr
    assert "learner=bayes" in errors
    assert "--memory" in errors
    assert results.read_bytes() == before


def test_rerun_keeps_results_that_this_program_could_not_compute_again(faulty, learnsweep):
    faulty("run", faulty.write("sweep.yaml", FAULTS.replace(", FAULT", "")))
    assert "faulty" in learnsweep("rerun", "sweep.h5", "--points", "0", expect=2).stderr
    assert learnsweep.status("sweep.h5")["done"] == 30


def limit_file_size(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_file_size_limit_spares_earlier_results(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep("run", sweep)
    results = learnsweep.folder / "mixed.h5"
    before = results.read_bytes()
    limit = limit_file_size(len(before))
    errors = learnsweep("run", sweep, "--set", "replicas=999", preexec_fn=limit, expect=1).stderr
    assert "mixed.h5" in errors
    assert "MiB" in errors
    assert results.read_bytes() == before


@pytest.mark.parametrize("writers", ["ranks", "master"])
def test_a_write_that_fails_in_mid_run_ends_all_ranks_and_marks_nothing(faulty, writers):
    sweep = faulty.write("sweep.yaml", DAWDLING.replace("replicas: 2", "replicas: 4"))
    process = start_until_checkpoint(
        faulty, "sweep.h5", "run", sweep, "--writers", writers, ranks=2
    )
    for pid in rank_pids(process).values():
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, 1))
    (faulty.folder / "armed").unlink()
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert errors.count("learnsweep: error") == 1
    assert "sweep.h5" in errors
    assert faulty.status("sweep.h5")["done"] == 0
    faulty("run", sweep)


@pytest.mark.parametrize("damage", ["truncated", "foreign"])
def test_a_file_that_is_not_sound_is_refused_and_left_alone(learnsweep, damage):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    results = learnsweep.folder / "mixed.h5"
    if damage == "truncated":
        learnsweep("run", sweep)
        results.write_bytes(results.read_bytes()[:-5000])
    else:
        with h5py.File(results, "w") as file:
            file["thesis"] = [1, 2, 3]
    before = results.read_bytes()
    for command in ("run", "rerun", "submit"):
        words = [command, sweep if command == "run" else results]
        words += ["--dry-run"] if command == "submit" else []
        assert "mixed.h5" in learnsweep(*words, expect=2).stderr
    assert results.read_bytes() == before
