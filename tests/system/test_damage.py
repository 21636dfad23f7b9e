"""Whatever happens to a results file is noticed, and named for what it is."""

import json
import os
import random
import shutil
import signal
import subprocess

import h5py
import numpy as np
import pytest
from runs import DAWDLING, Results, planned, start_until_checkpoint

SWEEP = """
replicas: 3
alpha: [0, 1, 4]
record: [weights]
sweep:
  - {task: perceptron, learner: perceptron, N: [5, 8]}
  - {task: walk, N: 30, q0: 3}
  - {task: committee, learner: sgd, N: 6, K: 2, replicas: 2}
"""


@pytest.fixture
def results(learnsweep):
    learnsweep("run", learnsweep.write("sweep.yaml", SWEEP))
    return learnsweep.folder / "sweep.h5"


def flip_bit(path, name, index, bit):
    with h5py.File(path, "r+") as file:
        value = np.array([file[name][index]])
        value.view(np.uint8)[bit // 8] ^= 1 << bit % 8
        file[name][index] = value[0]


def damaged(learnsweep, expect):
    report = json.loads(
        learnsweep("status", "sweep.h5", "--verify", "--json", expect=expect).stdout
    )
    return [(entry["point"], entry["replicas"], entry["theory"]) for entry in report["damaged"]]


def test_any_changed_bit_of_a_value_is_found_and_mended(learnsweep, results):
    whole = Results(results)
    assert damaged(learnsweep, 0) == []
    chance = random.Random(1)
    for name, values in whole.values.items():
        places = np.argwhere(~np.isnan(values))
        if len(places) == 0:
            continue
        index = tuple(chance.choice(places))
        flip_bit(results, name, index, chance.randrange(64))
        theory = name.startswith("theory_")
        assert damaged(learnsweep, 1) == [(index[0], [] if theory else [index[1]], theory)], name
        assert planned(learnsweep("rerun", results))[0] == (0 if theory else 1)
        Results(results).assert_equals(whole)
    assert damaged(learnsweep, 0) == []


@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        ("w", (1, 2, 0, 29), 0.0),  # in the padding
        ("eg", (1, 2, 1), np.nan),
        ("status", (1, 2), 2),
        ("status", (1, 2), 65),
        ("checksum", (1, 2), 0),
    ],
)
def test_other_damage_is_found_and_mended(learnsweep, results, name, index, value):
    whole = Results(results)
    with h5py.File(results, "r+") as file:
        file[name][index] = value
    errors = learnsweep("status", results, "--verify", expect=1).stderr
    assert "point 1 (N=8" in errors
    assert "replica 2" in errors
    assert planned(learnsweep("rerun", results, "--verify", "--points=0", ranks=2))[0] == 4
    Results(results).assert_equals(whole)


def test_a_damaged_step_is_found_and_mended(learnsweep, results):
    flip_bit(results, "step", (1, 2), 20)
    assert "the steps" in learnsweep("status", results, "--verify", expect=1).stderr
    learnsweep("rerun", results, "--verify")
    with h5py.File(results) as file:
        assert list(file["step"][1]) == [0, 8, 32]


@pytest.mark.parametrize(
    ("name", "value"),
    [("noise", 6553.6), ("alpha", 1.5), ("replicas", 2), ("alpha_max", 1), ("point", 7)],
)
def test_a_damaged_description_is_found_and_nothing_is_computed_under_it(
    learnsweep, results, name, value
):
    with h5py.File(results, "r+") as file:
        sound, file[name][1] = file[name][1], value
    assert "point 1 " in learnsweep("status", results, "--verify", expect=1).stderr
    before = results.read_bytes()
    for command in (["rerun", results, "--verify"], ["run", "sweep.yaml", "--set=replicas=4"]):
        assert "have changed" in learnsweep(*command, expect=2).stderr
    assert results.read_bytes() == before
    with h5py.File(results, "r+") as file:
        file[name][1] = sound
    assert damaged(learnsweep, 0) == []


def test_values_of_another_point_or_replica_do_not_pass(learnsweep, results):
    with h5py.File(results, "r+") as file:
        for name in [*file.attrs["quantities"].split(), "checksum"]:
            if not name.startswith("theory_"):
                file[name][0, 0] = file[name][0, 1]
                file[name][1, 2] = file[name][0, 2]
    assert damaged(learnsweep, 1) == [(0, [0], False), (1, [2], False)]


def test_an_extension_mends_damage_and_checksums_outlast_compression(learnsweep, results):
    later, wider = "--set=alpha=[0, 1, 4, 5, 6]", "--set=K=[2, 3]"
    shutil.copy(results, learnsweep.folder / "whole.h5")
    for changes in ([wider, "--set=replicas=4"], [later], [later, "--set=N=40"]):
        for point in (0, 2):
            flip_bit(results, "q", (point, 0, 0), 3)
        for output in ("sweep.h5", "whole.h5"):
            learnsweep("run", "sweep.yaml", *changes, "-o", output)
        assert damaged(learnsweep, 0) == []
        Results(results).assert_equals(Results(learnsweep.folder / "whole.h5"))
    subprocess.run(["h5repack", "-f", "q:GZIP=1", results, learnsweep.folder / "z.h5"], check=True)
    assert "cannot" not in learnsweep("status", "z.h5", "--verify").stdout


@pytest.mark.parametrize("command", [["run", "sweep.yaml"], ["rerun", "sweep.h5"]])
def test_damage_is_never_summarised_and_any_run_mends_it(learnsweep, results, command):
    table = learnsweep("summary", results).stdout
    flip_bit(results, "eg", (1, 2, 1), 50)
    refused = learnsweep("summary", results, expect=1)
    assert not refused.stdout
    assert "point 1 (N=8" in refused.stderr
    assert "point 1 (N=8" in learnsweep(*command).stderr
    assert learnsweep("summary", results).stdout == table


def test_a_precision_is_never_judged_by_damaged_values(learnsweep):
    text = "replicas: 16\nprecision: 0.05\nmax_replicas: 4096\nalpha: [0, 1]\n"
    sweep = learnsweep.write("sweep.yaml", text + "sweep: {task: perceptron, learner: hebb, N: 9}")
    results = learnsweep.folder / "sweep.h5"
    learnsweep("run", sweep)
    whole = Results(results)
    flip_bit(results, "eg", (0, 0, 1), 61)
    assert "is damaged" in learnsweep("status", results, expect=1).stderr
    learnsweep("run", sweep)
    Results(results).assert_equals(whole)


def test_a_damaged_error_rate_is_not_carried_into_later_times(learnsweep):
    """The checksum of a stored state leaves this one quantity out."""
    grid = "{task: committee, learner: network, loss: hinge, N: 20}"
    sweep = learnsweep.write("sweep.yaml", f"replicas: 2\nalpha: [0, 1]\nsweep: {grid}")
    run = ["run", sweep, "--keep-state", "--no-theory"]
    learnsweep(*run)
    flip_bit(learnsweep.folder / "sweep.h5", "eg_sign", (0, 1, 1), 50)
    for output in ("sweep.h5", "whole.h5"):
        learnsweep(*run, "--set=alpha=[0, 1, 2]", "-o", output)
    Results(learnsweep.folder / "sweep.h5").assert_equals(Results(learnsweep.folder / "whole.h5"))


def test_damage_stays_until_the_data_file_is_found(learnsweep):
    data, results = learnsweep.folder / "t.h5", learnsweep.folder / "sweep.h5"
    with h5py.File(data, "w") as file:
        file["x"] = np.random.default_rng(1).normal(size=(40, 4))
        file["y"] = np.sign(file["x"][:, 0])
    grid = "{task: data, file: t.h5, learner: perceptron}"
    learnsweep("run", learnsweep.write("sweep.yaml", f"replicas: 2\nalpha: [1]\nsweep: {grid}"))
    whole = Results(results)
    flip_bit(results, "q", (0, 1, 0), 3)
    hidden = data.rename(data.with_name("hidden"))
    before = results.read_bytes()
    assert "t.h5" in learnsweep("rerun", results, "--verify", expect=2).stderr
    assert results.read_bytes() == before
    hidden.rename(data)
    learnsweep("rerun", results, "--verify")
    Results(results).assert_equals(whole)


def test_a_state_of_another_seed_is_never_taken_up(learnsweep):
    text = "replicas: 2\nalpha: [0, 1]\nsweep: {task: perceptron, learner: hebb, N: 10}"
    sweep = learnsweep.write("sweep.yaml", text)
    learnsweep("run", sweep)
    learnsweep("run", sweep, "--set=seed=2", "-o", "other.h5")
    folder = learnsweep.folder
    with h5py.File(folder / "sweep.h5", "r+") as file, h5py.File(folder / "other.h5") as other:
        for name in ("state", "q", "r", "eg"):
            file[name][...] = other[name][...]
    for output in ("sweep.h5", "whole.h5"):
        learnsweep("run", sweep, "--set=alpha=[0, 1, 2]", "-o", output)
    Results(folder / "sweep.h5").assert_equals(Results(folder / "whole.h5"))


def replace(path):
    shutil.copy(path, path.with_name("copy.h5")).rename(path)


@pytest.mark.parametrize(
    ("fault", "cause", "ranks"),
    [
        (lambda path: path.unlink(), "was removed", None),
        (lambda path: path.unlink(), "was removed", 2),
        (lambda path: path.rename(path.with_name("moved.h5")), "moved.h5 during", None),
        (replace, "was replaced", None),
        (lambda path: path.write_bytes(path.with_name("old.h5").read_bytes()), "overwritten", None),
        (lambda path: os.truncate(path, 1000), "cut short", None),
    ],
)
def test_a_run_notices_that_it_has_lost_its_file(faulty, fault, cause, ranks):
    sweep = faulty.write("sweep.yaml", DAWDLING)
    faulty("run", sweep, "-o", "old.h5", "--time-limit=0.01s", expect=75)
    process = start_until_checkpoint(faulty, "sweep.h5", "run", sweep, ranks=ranks)
    fault(faulty.folder / "sweep.h5")
    (faulty.folder / "armed").unlink()
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert cause in errors
    assert "trajectories done" not in errors


def test_a_run_notices_that_its_own_backup_was_restored(faulty):
    sweep = faulty.write("sweep.yaml", DAWDLING)
    results = faulty.folder / "sweep.h5"
    process = start_until_checkpoint(faulty, "sweep.h5", "run", sweep)
    backup = results.read_bytes()
    started = faulty.status(results)["runs"]
    faulty.wait_until(lambda: faulty.status(results)["runs"] != started)
    process.send_signal(signal.SIGSTOP)
    results.write_bytes(backup)
    process.send_signal(signal.SIGCONT)
    (faulty.folder / "armed").unlink()
    assert "an earlier copy" in process.communicate(timeout=120)[1]
    assert process.returncode == 1


def test_a_file_from_a_users_program_is_named_as_such(faulty, learnsweep):
    faulty("run", faulty.write("sweep.yaml", DAWDLING), "--time-limit=0.01s", expect=75)
    for options, code in [(["--points=0"], 2), ([], 3)]:
        errors = learnsweep("rerun", "sweep.h5", *options, expect=code).stderr
        assert "no model with learner=faulty" in errors
        assert "a program with models of its own" in errors
    (faulty.folder / "armed").unlink()
    faulty("rerun", "sweep.h5")
