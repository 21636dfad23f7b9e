"""Results that a release got wrong are named, and never averaged with new ones."""

import json
import shutil

import h5py
import numpy as np
import pytest
from conftest import ROOT
from runs import Results

import learnsweep as package
from learnsweep.report import write_report
from learnsweep.report.findings import main_observable

FIXTURES = ROOT / "tests" / "fixtures"
RELEASES = ["150285d", "cff785e"]


@pytest.fixture(params=RELEASES)
def folder(learnsweep, request):
    shutil.copytree(FIXTURES / request.param, learnsweep.folder, dirs_exist_ok=True)
    return learnsweep.folder


def outdated(learnsweep, name="finished.h5"):
    return {entry["point"]: entry for entry in learnsweep.status(name)["outdated"]}


def test_the_program_and_the_package_name_the_same_points(learnsweep, folder):
    named = outdated(learnsweep)
    laws = {entry["keys"].get("inputs") for entry in named.values()}
    assert {"binary", "student-t", "mixed"} <= laws
    assert f"point {min(named)}: " in learnsweep("status", "finished.h5").stdout
    assert "wrong numbers" in learnsweep("summary", "finished.h5").stderr
    with package.open(folder / "finished.h5") as results:
        faults = {point.number: point.fault for point in package.points(results) if point.fault}
    assert faults == {number: entry["reason"] for number, entry in named.items()}


def test_a_run_that_adds_nothing_leaves_them_and_says_so(learnsweep, folder):
    before, named = Results(folder / "finished.h5"), outdated(learnsweep)
    assert "wrong numbers" in learnsweep("rerun", "finished.h5", "--no-theory").stderr
    before.assert_agrees_with(Results(folder / "finished.h5"))
    assert outdated(learnsweep) == named


def test_a_run_that_adds_replicas_computes_the_whole_point_again(learnsweep, folder):
    named, before = list(outdated(learnsweep)), Results(folder / "finished.h5")
    run = ["run", "finished.yaml", "--set=replicas=4", "--no-theory"]
    assert "all replicas are computed again" in learnsweep(*run).stderr
    learnsweep(*run, "-o", "new.h5")
    now, fresh = (Results(folder / name).values["eg"] for name in ("finished.h5", "new.h5"))
    np.testing.assert_array_equal(now[named], fresh[named])
    old = before.values["eg"]
    np.testing.assert_array_equal(
        *(np.delete(eg[:, : old.shape[1]], named, 0) for eg in (now, old))
    )
    assert not outdated(learnsweep)


def test_a_point_that_is_computed_again_stays_right_in_either_format(learnsweep, folder):
    first, *others = outdated(learnsweep)
    learnsweep("rerun", "finished.h5", f"--points={first}", "--no-theory")
    assert list(outdated(learnsweep)) == others
    learnsweep("status", "finished.h5", "--verify")


def test_joining_takes_only_the_right_results_and_the_report_names_the_wrong(learnsweep, folder):
    point = next(n for n, e in outdated(learnsweep).items() if e["keys"].get("inputs") == "mixed")
    learnsweep("run", "finished.yaml", "--set=seed=99", "-o", "new.h5", "--no-theory")
    with pytest.warns(UserWarning, match="an earlier release got wrong"):
        joined = package.open([folder / "finished.h5", folder / "new.h5"])
    with joined, h5py.File(folder / "new.h5") as new:
        pooled = joined.eg.values[point, :, -1]
        np.testing.assert_array_equal(pooled[np.isfinite(pooled)], new["eg"][point, :, -1])
    where = {"inputs": "mixed", "learner": "hebb"}
    page = write_report(folder / "finished.h5", folder / "report", where=where, quiet=True)
    assert "An earlier release got wrong numbers" in page.read_text()
    assert json.loads((folder / "report" / "findings.json").read_text())["points"][0]["fault"]


def test_the_report_judges_a_classifier_by_its_error_rate(learnsweep):
    sweep = """
    replicas: 16
    alpha: [0, 30]
    sweep: {task: formula, target: sign(b), learner: network, K: 1, activation: linear, N: 200,
            eta: [0.01, 0.1, 1]}
    """
    learnsweep("run", learnsweep.write("sweep.yaml", sweep), "--no-theory")
    page = write_report(learnsweep.folder / "sweep.h5", learnsweep.folder / "report", quiet=True)
    [best] = json.loads(page.with_name("findings.json").read_text())["best_rates"]
    with h5py.File(learnsweep.folder / "sweep.h5") as file:
        lowest = file["eg_sign"][:, :, -1].mean(axis=1).min()
    assert best["observable"] == "eg_sign"
    assert best["mean"]["value"] == pytest.approx(lowest)
    assert "lowest error rate" in page.read_text()
    assert "Mean eg_sign" in page.read_text()


def as_released(path):
    """Makes a new file look like one of the second release, as far as the package can tell."""
    with h5py.File(path, "r+") as file:
        file["revision"][:] = 1
        file.attrs["format_version"] = 2
        file["theory_eg"][:] = 0.059


def test_a_join_knows_wrong_data_results_by_the_corrected_ones(learnsweep):
    random = np.random.default_rng(1)
    rows = np.tile(random.standard_normal((20, 4)), (3, 1))
    package.write_data(learnsweep.folder / "table.h5", rows, np.arange(60) % 2)
    sweep = """
    replicas: 2
    alpha: [1]
    sweep: [{task: data, file: table.h5, learner: hebb}, {task: linear, learner: sgd, N: 10}]
    """
    learnsweep("run", learnsweep.write("old.yaml", sweep))
    learnsweep("run", "old.yaml", "--set=seed=2", "-o", "new.h5")
    as_released(learnsweep.folder / "old.h5")
    with pytest.warns(UserWarning, match=r"got wrong.*old\.h5, point 0"):
        joined = package.open([learnsweep.folder / "old.h5", learnsweep.folder / "new.h5"])
    with joined:
        assert list(joined.replicas.values) == [2, 4]
        assert joined.theory_eg.values[1, 0] == pytest.approx(np.exp(-1))


def test_the_report_keeps_old_replicas_that_have_no_error_rate(learnsweep):
    shutil.copytree(FIXTURES / "cff785e", learnsweep.folder, dirs_exist_ok=True)
    learnsweep("run", "finished.yaml", "--set=replicas=3", "--no-theory")
    with package.open(learnsweep.folder / "finished.h5") as results:
        [point] = package.points(package.select(results, target="sign(b)", loss="hinge"))
        assert np.isfinite(point.samples("eg_sign", -1)).tolist() == [False, False, True]
        assert main_observable(point) == "eg"
