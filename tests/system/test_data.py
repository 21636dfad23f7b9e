"""`task: data` with the real program: its numbers, and what becomes of its file."""

import json

import h5py
import numpy as np
import pytest
from reproduction.later import ratio
from reproduction.structured import logistic_regression, tumours
from runs import DIVERGED, DONE, FAILED, Results, run_through_stops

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


def test_copies_of_a_row_do_not_give_its_label_away(learnsweep):
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(100, 200)), rng.choice([-1, 1], 100)
    order = rng.permutation(300) % 100
    ds = results_of(learnsweep, x[order], y[order], "learner: sgd", "replicas: 64\nalpha: [30]")
    assert ds["eg_train"].mean() < 0.01
    # The labels are 100 coin flips.
    assert ds["eg"].mean() == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(
    ("copies", "share", "tested"),
    [
        ([3] * 50, 0.21, {30}),
        ([1] * 60 + [2, 3, 4, 5, 6] * 4, 0.3, {42}),
        ([5, 6, 7], 0.1, {5, 6, 7}),
    ],
    ids=["triples", "mixed", "none fits"],
)
def test_equal_rows_fall_on_the_same_side(learnsweep, copies, share, tested):
    """Group i alone has feature i. In one pass, Hebb's weight i sums the labels that it has met."""
    size, rng = len(copies), np.random.default_rng(4)
    groups = rng.permutation(np.repeat(np.arange(size), copies))
    x, y = np.eye(size)[groups], rng.uniform(1, 2, len(groups))
    x[::2][x[::2] == 0] = -0.0
    steps = len(y) - round(share * len(y))
    keys = f"learner: hebb, q0: 0, eta: {size}, test_share: {share}"
    top = f"replicas: 200\nalpha: [{steps / size}]\nrecord: [weights]"
    ds = results_of(learnsweep, x, y, keys, top)
    weights, errors = ds["w"].values[0, :, 0], ds["eg"].values[0, :, 0]
    held = (weights == 0)[:, groups]
    assert set(held.sum(axis=1)) == tested
    assert held.any(axis=0).all()
    assert errors == pytest.approx(held @ y**2 / (2 * held.sum(axis=1)))
    if tested == {len(y) - steps}:
        assert weights == pytest.approx((~held * y) @ x)


def test_a_table_of_one_row_cannot_be_split(learnsweep):
    write_data(learnsweep.folder / "d.h5", np.ones((50, 2)), TARGETS)
    learnsweep("run", sweep_of(learnsweep, "learner: sgd"), expect=3)
    assert "50 equal rows" in learnsweep.status("s.h5")["failures"][0]["reason"]


def table_with_a_rare_feature():
    """Standardising makes the few rows that have it very long."""
    rng = np.random.default_rng(5)
    x = np.column_stack([rng.normal(size=(600, 2)), np.arange(600) % 100 == 0])
    x = np.column_stack([(x - x.mean(axis=0)) / x.std(axis=0), np.ones(600)])
    return x, x @ [1, -1, 0.1, 0.5] + 0.3 * rng.normal(size=600)


@pytest.mark.parametrize(
    "keys",
    [
        "learner: sgd, batch: [1, 64], momentum: [0, 0.9], weight_decay: [0, 1e-3]",
        "learner: formula, rule: y - h",
        "learner: network, K: [2, 16], activation: [linear, relu], output_weights: 3*(-1)^unit",
        "learner: network, K: 8, activation: linear, batch: 8, momentum: 0.5",
    ],
)
def test_the_default_rate_is_stable_on_real_labels(learnsweep, keys):
    x, y = table_with_a_rare_feature()
    ds = results_of(learnsweep, x, y, keys, "replicas: 8\nalpha: [10, 100, 10000]")
    assert (ds["status"] == DONE).all()
    assert ds["eg"].isel(alpha=-1).mean("replica").max() < 0.4 * np.mean(y**2) / 2


def test_the_default_rate_follows_the_longest_row_and_only_for_real_labels(learnsweep):
    x, y = table_with_a_rare_feature()
    rate = 4 / (x**2).sum(axis=1).max()
    for features, labels, expected in ((x, y, rate), (x / 100, y, 1), (x, y > 0, 1)):
        ds = results_of(learnsweep, features, labels, "learner: sgd", "alpha: [1]")
        assert ds["eta"].item() == float(f"{expected:.2g}")


def test_a_blow_up_is_told_with_its_rate(learnsweep):
    x, y = table_with_a_rare_feature()
    ds = results_of(learnsweep, x, y, "learner: sgd, eta: 1", "replicas: 16\nalpha: [0, 480]")
    assert ds["eta"].item() == 1
    assert (ds["status"] == DIVERGED).all()
    assert ds["eg"].isel(alpha=-1).isnull().all()
    reason = learnsweep.status("s.h5")["divergences"][0]["reason"]
    assert "the error grew" in reason
    assert "eta = 1." in reason


def test_a_start_far_from_small_labels_is_no_blow_up(learnsweep):
    ds = results_of(learnsweep, 1e6 * X, TARGETS, "learner: sgd", "replicas: 8\nalpha: [0, 1, 500]")
    assert (ds["status"] == DONE).all()
    assert ds["eg_train"].isel(alpha=-1).max() < 1.5


@pytest.mark.parametrize("number", ["f8", "f4"])
@pytest.mark.parametrize(
    "model", ["linear", "logistic", "perceptron", "perceptron, model_flip: 0.02", "formula"]
)
def test_batch_ml_takes_the_shortest_weights_for_dependent_features(learnsweep, model, number):
    """They give the fields that the independent features alone give."""
    rng = np.random.default_rng(6)
    free = rng.normal(size=(400, 3)) * [1, 30, 0.1]
    y = free @ [0.5, 0.02, -4] + rng.normal(size=400)
    y = y if model in ("linear", "formula") else np.sign(y)
    mixing = np.column_stack([np.eye(3), [1, 1, 0], [0, 0, 0], [0.3, 0, -7], [1, 0, 0]])
    typed = ", log_likelihood: -sqrt(1 + (y - h)^2)" if model == "formula" else ""
    keys = f"learner: batch-ml, test_share: 0, q0: 1e-4, model: {model}{typed}"
    top = "replicas: 3\nalpha: [200]\nrecord: [weights]"
    alone = results_of(learnsweep, free, y, keys, top)["w"].values[0, :, 0]
    found = results_of(learnsweep, (free @ mixing).astype(number), y, keys, top)["w"].values
    shortest = alone @ np.linalg.pinv(mixing).T
    assert np.isfinite(shortest).all()
    assert found[0, :, 0] == pytest.approx(shortest, abs=1e-9 if number == "f8" else 1e-4)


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
    assert "is this sweep's data file" in learnsweep("check", sweep).stderr
