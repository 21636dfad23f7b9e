"""`task: data` with the real program: its numbers, and what becomes of its file."""

import json

import h5py
import numpy as np
import pytest
from reproduction.later import ratio
from reproduction.structured import logistic_regression, tumours
from runs import DONE, FAILED, Results, run_through_stops

from learnsweep import open as open_results
from learnsweep import select, write_data

X = np.random.default_rng(1).normal(size=(50, 4))
TARGETS = X @ [1, -2, 0.5, 0] + np.random.default_rng(2).normal(size=50)
CLASSES = np.sign(TARGETS)


def sweep_of(program, keys, top="replicas: 4\nalpha: [0, 5, 30]", name="s.yaml"):
    return program.write(name, f"{top}\nsweep: {{task: data, file: d.h5, {keys}}}\n")


def results_of(program, x, y, keys, top):
    write_data(program.folder / "d.h5", x, y)
    program("run", sweep_of(program, keys, top), "--overwrite")
    with open_results(program.folder / "s.h5") as ds:
        return ds.load()


def raw_file(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def test_batch_map_is_scikit_learns_logistic_regression(learnsweep):
    x, y = tumours()
    keys = "learner: batch-map, test_share: 0, prior_variance: [1, 10, 1000]"
    ds = results_of(learnsweep, x, y, keys, "replicas: 2\nalpha: [18.35, 40]\nrecord: [weights]")
    assert ds.sizes["point"] == 3
    for _, point in ds.groupby("point"):
        weights = logistic_regression(x, y, point["prior_variance"].item())
        assert np.abs(point["w"].values - weights).max() < 1e-5
        assert point["eg_train"].values == pytest.approx(np.mean(y * (x @ weights) < 0))
    assert ds["eg"].isnull().all()
    assert ds["r"].isnull().all()


def test_one_pass_of_bayes_comes_close_to_batch_bayes(learnsweep):
    keys = "learner: [bayes, batch-bayes, sgd], prior_variance: 10, q0: 0, eta: [0.25, 1, 2, 8]"
    ds = results_of(learnsweep, *tumours(), keys, "replicas: 512\nalpha: [14.68]")
    on_line, off_line, sgd = (
        select(ds, learner=name)["eg"].values[..., 0] for name in ("bayes", "batch-bayes", "sgd")
    )
    best = sgd.mean(axis=1).argmin()
    assert 0 < best < len(sgd) - 1
    assert on_line.mean() == pytest.approx(off_line.mean(), rel=0.1)
    excess = ratio(sgd[best], on_line[0])
    assert excess.value - 4 * excess.error > 1


def test_on_real_labels_bayes_is_ridge_regression(learnsweep):
    keys = "learner: [bayes, batch-bayes, batch-map], test_share: 0, prior_variance: 2"
    ds = results_of(learnsweep, X, TARGETS, keys, "alpha: [12.5]\nrecord: [weights]")
    weights = np.linalg.solve(X.T @ X + 4 / 2 * np.eye(4), X.T @ TARGETS)
    assert np.abs(ds["w"].values - weights).max() < 1e-9
    assert ds["eg_train"].values == pytest.approx(np.mean((X @ weights - TARGETS) ** 2) / 2)


def test_each_replica_has_its_own_split_which_all_learners_share(learnsweep):
    """Example i alone has feature i, so the weights show which examples were learnt."""
    y = np.arange(1.0, 21)
    keys = "learner: [sgd, bayes, batch-map], q0: 0, test_share: 0.25, order: [shuffled, random]"
    ds = results_of(learnsweep, np.eye(20), y, keys, "replicas: 16\nalpha: [3]\nrecord: [weights]")
    unseen = ds["w"].values[:, :, 0] == 0
    assert (unseen == unseen[0]).all()
    assert (unseen.sum(axis=-1) == 5).all()
    assert len(np.unique(unseen[0], axis=0)) == 16
    assert ds["eg"].values[..., 0] == pytest.approx(unseen @ y**2 / (2 * 5))


def test_the_file_is_found_from_the_sweep_file(learnsweep):
    study = learnsweep.folder / "my study"
    study.mkdir()
    write_data(study / "d.h5", X, CLASSES)
    write_data(learnsweep.folder / "d.h5", X[:, :3], CLASSES)
    sweep_of(learnsweep, "learner: perceptron", name="my study/s.yaml")
    learnsweep("run", "my study/s.yaml", ranks=2)
    before = Results(learnsweep.folder / "s.h5")
    assert "N=4 " in before.points[0]
    learnsweep("rerun", "../s.h5", "--points", "0", cwd=study)
    Results(learnsweep.folder / "s.h5").assert_equals(before)


@pytest.mark.parametrize("part", ["x", "y"])
def test_changed_data_are_never_mixed_with_old_results(learnsweep, part):
    data, results = learnsweep.folder / "d.h5", learnsweep.folder / "s.h5"
    write_data(data, X, CLASSES)
    sweep = sweep_of(learnsweep, "learner: hebb")
    learnsweep("run", sweep)
    old = Results(results)
    with h5py.File(data, "r+") as file:
        file[part][7] *= -1

    refused = learnsweep("rerun", results, "--points", "0", expect=2)
    assert "d.h5" in refused.stderr
    Results(results).assert_equals(old)

    learnsweep("run", sweep, "--set", "replicas=6")
    learnsweep("run", sweep, "--set", "replicas=6", "-o", "fresh.h5")
    both = Results(results)
    assert len(both.points) == 2
    assert both.finished() == old.finished() | Results(learnsweep.folder / "fresh.h5").finished()
    Results(learnsweep.folder / "fresh.h5").assert_agrees_with(both)
    assert both.values["q"][0, :4].tobytes() == old.values["q"][0].tobytes()


def test_the_same_numbers_in_another_type_are_the_same_data(learnsweep):
    x, sweep = np.round(10 * np.abs(X)), sweep_of(learnsweep, "learner: bayes")
    for number in ("f8", "f4", "u1", ">i2"):
        with h5py.File(learnsweep.folder / "d.h5", "w") as file:
            file.create_dataset("x", data=x.astype(number), compression="gzip")
            file["y"] = CLASSES.astype("i1")[:, None]
        learnsweep("run", sweep, "-o", f"{number}.h5")
        Results(learnsweep.folder / f"{number}.h5").assert_equals(
            Results(learnsweep.folder / "f8.h5")
        )


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_missing_file_is_named_and_nothing_is_lost(learnsweep, ranks):
    data, results = learnsweep.folder / "d.h5", learnsweep.folder / "s.h5"
    sweep = sweep_of(learnsweep, "learner: hebb")
    assert learnsweep("run", sweep, ranks=ranks, expect=2).stderr.count(str(data)) == 1
    assert not results.exists()

    write_data(data, X, CLASSES)
    learnsweep("run", sweep)
    before = Results(results)
    data.unlink()
    for command in (("run", sweep), ("rerun", results, "--points", "0")):
        assert "d.h5" in learnsweep(*command, ranks=ranks, expect=2).stderr
        Results(results).assert_equals(before)
    assert learnsweep.status(results)["done"] == 4
    assert len(learnsweep("summary", results).stdout.splitlines()) == 4


@pytest.mark.parametrize(("copy", "cause"), [(None, "does not exist"), (-X, "has changed")])
def test_a_rank_with_no_file_or_another_one_computes_nothing(learnsweep, copy, cause):
    """As on a node's own disk, the path leads to another folder for the second rank."""
    node = learnsweep.folder / "node"
    node.mkdir()
    write_data(learnsweep.folder / "d.h5", X, CLASSES)
    if copy is not None:
        write_data(node / "d.h5", copy, CLASSES)
    grid = "{task: data, file: /proc/self/cwd/d.h5, learner: hebb, eta: [1, 2]}"
    sweep = learnsweep.write("s.yaml", f"replicas: 64\nalpha: [1, 10000]\nsweep: {grid}")
    run = ("run", sweep, "--threads", "1", "-o", learnsweep.folder / "s.h5")
    second = (":", "-n", "1", "-wdir", node, learnsweep.path, *run)
    refused = learnsweep(*run, *second, ranks=1, expect=None)
    assert refused.returncode in (1, 2, 3)
    assert f"d.h5 {cause}" in refused.stderr

    learnsweep("rerun", "s.h5")
    learnsweep("run", sweep, "-o", "whole.h5")
    Results(learnsweep.folder / "s.h5").assert_equals(Results(learnsweep.folder / "whole.h5"))


def test_rerun_finds_the_file_beside_results_that_were_moved(learnsweep):
    first, second = learnsweep.folder / "first", learnsweep.folder / "second"
    first.mkdir()
    write_data(first / "d.h5", X, CLASSES)
    sweep_of(learnsweep, "learner: bayes", name="first/s.yaml")
    learnsweep("run", "s.yaml", cwd=first)
    before = Results(first / "s.h5")
    first.rename(second)
    learnsweep("rerun", "second/s.h5", "--points", "0", ranks=2)
    Results(second / "s.h5").assert_equals(before)


def test_the_bits_do_not_depend_on_ranks_threads_or_stops(learnsweep):
    write_data(learnsweep.folder / "d.h5", *tumours())
    keys = "learner: [sgd, network, bayes, batch-map], order: [shuffled, random], batch: [1, 7]"
    sweep = sweep_of(learnsweep, keys, "replicas: 9\nalpha: [0, 3, 100]")
    learnsweep("run", sweep, "--threads", "1", "-o", "one.h5")
    learnsweep("run", sweep, "--threads", "2", "-o", "ranks.h5", ranks=3)
    run_through_stops(learnsweep, sweep, 0.1)
    one = Results(learnsweep.folder / "one.h5")
    assert (one.status == DONE).all()
    for name in ("ranks.h5", "s.h5"):
        Results(learnsweep.folder / name).assert_equals(one)


def test_data_too_large_for_the_memory_are_a_failed_point(learnsweep):
    write_data(learnsweep.folder / "d.h5", X, CLASSES)
    write_data(learnsweep.folder / "large.h5", np.tile(X, (400, 100)), np.tile(CLASSES, 400))
    grid = "{task: data, file: [d.h5, large.h5], learner: hebb}"
    sweep = learnsweep.write("s.yaml", f"replicas: 8\nalpha: [0.1]\nsweep: {grid}")
    learnsweep("run", sweep, "--memory", "40M", expect=3)
    assert Results(learnsweep.folder / "s.h5").status.tolist() == [[DONE] * 8, [FAILED] * 8]
    reason = learnsweep("status", "s.h5").stdout
    assert "memory" in reason
    assert "data" in reason.partition("large.h5")[2].replace("task=data", "")
    # The 61 MiB of data count once, however many threads share them.
    learnsweep("rerun", "s.h5", "--memory", "90M", "--threads", "4")
    assert learnsweep.status("s.h5")["done"] == 16


EVERYWHERE = {"sgd", "formula", "network", "bayes", "bayes-diagonal", "bayes-scalar"}
EVERYWHERE |= {"bayes-plugin", "batch-ml", "batch-map", "batch-bayes"}


@pytest.mark.parametrize(
    ("y", "own", "rule"),
    [(CLASSES, {"hebb", "perceptron", "adatron"}, "y*(y*h < 1)"), (TARGETS, set(), "y - h")],
    ids=["classes", "real"],
)
def test_every_learner_learns_or_is_refused_with_a_reason(learnsweep, y, own, rule):
    catalogue = json.loads(learnsweep("models", "--json").stdout)
    learners = {entry["learner"] for entry in catalogue["combinations"]} - {None, ""}
    write_data(learnsweep.folder / "d.h5", X, y)
    extra = {"formula": f", rule: {rule}", "network": ", K: 3"}
    learnt = set()
    for name in sorted(learners):
        sweep = sweep_of(learnsweep, f"learner: {name}{extra.get(name, '')}", "alpha: [0, 10]")
        done = learnsweep("run", sweep, "--overwrite", "--set", "replicas=32", expect=None)
        if done.returncode:
            assert done.returncode == 2, done.stderr
            assert name in done.stderr.partition("learner")[2]
            continue
        errors = Results(learnsweep.folder / "s.h5").values["eg"][0]
        blind = 0.5 if own else np.mean(y**2) / 2
        # Hebb's weights grow without bound, which only a sign forgives.
        assert np.nanmean(errors[:, -1]) < 0.75 * blind or (name == "hebb" and not own), name
        learnt.add(name)
    assert learnt >= EVERYWHERE | own
    assert "natural-gradient" in learners - learnt


def changed(values, place, value):
    values = values.copy()
    values[place] = value
    return values


MALFORMED = {
    "no dataset x": {"X": X, "y": CLASSES},
    "no dataset y": {"x": X},
    "a row for each example": {"x": X.reshape(50, 2, 2), "y": CLASSES},
    "at least two columns": {"x": X[:, :1], "y": CLASSES},
    "x must have a row": {"x": X[:0], "y": CLASSES[:0]},
    "x's 4 rows": {"x": X.T, "y": CLASSES},
    "one label for each": {"x": X, "y": np.eye(50, 2)},
    "y holds text": {"x": X, "y": [b"yes", b"no"] * 25},
    "x[7, 2] is nan": {"x": changed(X, (7, 2), np.nan), "y": CLASSES},
    "y[3] is inf": {"x": X, "y": changed(TARGETS, 3, np.inf)},
    "must be -1 and 1": {"x": X, "y": (CLASSES + 1) / 2},
    "labels are equal": {"x": X, "y": np.ones(50)},
    "d.h5": {"x": X + 1j, "y": CLASSES},
    "not a dataset": {"x/group": X, "y": CLASSES},
}


@pytest.mark.parametrize(("cause", "datasets"), MALFORMED.items(), ids=MALFORMED)
def test_a_malformed_file_is_refused_with_its_fault(learnsweep, cause, datasets):
    raw_file(learnsweep.folder / "d.h5", **datasets)
    message = learnsweep("run", sweep_of(learnsweep, "learner: sgd"), expect=2).stderr
    assert "d.h5" in message
    assert cause in message
    assert not (learnsweep.folder / "s.h5").exists()


@pytest.mark.parametrize("kind", ["table", "empty", "cut short", "folder"])
def test_what_is_no_data_file_points_to_the_command_that_makes_one(learnsweep, kind):
    path = learnsweep.folder / "d.h5"
    if kind == "folder":
        path.mkdir()
    else:
        write_data(path, X, CLASSES)
        contents = {"table": b"a,y\n1,0\n", "empty": b"", "cut short": path.read_bytes()[:-500]}
        path.write_bytes(contents[kind])
    message = learnsweep("run", sweep_of(learnsweep, "learner: sgd"), expect=2).stderr
    assert str(path) in message
    assert "learnsweep-data" in message


@pytest.mark.parametrize("options", [(), ("--overwrite",)])
def test_results_never_replace_the_data_file(learnsweep, options):
    """By default the results of d.yaml go to d.h5."""
    write_data(learnsweep.folder / "d.h5", X, CLASSES)
    before = (learnsweep.folder / "d.h5").read_bytes()
    sweep = sweep_of(learnsweep, "learner: sgd", name="d.yaml")
    message = learnsweep("run", sweep, *options, expect=2).stderr
    assert (learnsweep.folder / "d.h5").read_bytes() == before
    assert "data file" in message
