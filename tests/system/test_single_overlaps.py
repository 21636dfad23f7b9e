"""Wherever K = M = 1, a file that has Q and R holds q and r in them."""

import csv
import io
import shutil

import numpy as np
import pytest
from conftest import ROOT
from runs import DIVERGED, PENDING, Results, planned

ONE_FIELD = """
alpha: [0, 1, 3, 40]
sweep:
  - {task: perceptron, learner: [hebb, bayes], N: 10, q0: 1, r0: 0.3, engine: full}
  - {task: perceptron, learner: hebb, N: 20, alpha_max: 3, until: "R[1,1] > 0.4"}
  - {task: linear, learner: sgd, N: 20, eta: 30}
  - {task: walk, N: 10}
"""
NETWORK = "  - {task: committee, learner: sgd, N: 10, K: 3, M: 2, alpha_max: 3}\n"


def assert_copies(results, points, prefixes=("", "theory_")):
    for name in (prefix + letter for prefix in prefixes for letter in "QR"):
        number = results.values[name.lower()][points]
        expected = np.full_like(results.values[name][points], np.nan)
        expected[..., 0, 0] = np.where(np.isinf(number), np.nan, number)
        assert np.isfinite(expected).any()
        np.testing.assert_array_equal(results.values[name][points], expected, err_msg=name)


@pytest.mark.parametrize(("replicas", "is_packed"), [(3, False), (400, True)])
def test_one_field_has_the_matrices_once_a_network_brings_them(learnsweep, replicas, is_packed):
    alone = learnsweep.write("alone.yaml", f"replicas: {replicas}{ONE_FIELD}")
    mixed = learnsweep.write("mixed.yaml", f"replicas: {replicas}{ONE_FIELD}{NETWORK}")
    learnsweep("run", mixed)
    whole = Results(learnsweep.folder / "mixed.h5")
    assert (whole.status == DIVERGED).any()
    assert_copies(whole, slice(5))
    assert (b"learnsweep_packed" in (learnsweep.folder / "mixed.h5").read_bytes()) == is_packed

    learnsweep("run", alone)
    assert not {"Q", "R"} & set(Results(learnsweep.folder / "alone.h5").values)
    assert planned(learnsweep("run", mixed, "-o", "alone.h5")) == (replicas, 0)
    Results(learnsweep.folder / "alone.h5").assert_equals(whole)

    learnsweep("run", mixed, "--set=alpha=[0, 1, 3, 40, 41]")
    assert_copies(Results(learnsweep.folder / "mixed.h5"), slice(5))
    for name in ("alone.h5", "mixed.h5"):
        learnsweep("status", name, "--verify")


@pytest.mark.parametrize("release", ["150285d", "cff785e"])
def test_a_released_file_gets_the_copies_when_it_is_rebuilt(learnsweep, release):
    shutil.copytree(ROOT / "tests/fixtures" / release, learnsweep.folder, dirs_exist_ok=True)
    grid = "--set=sweep={task: perceptron, learner: hebb, N: 77}"
    assert planned(learnsweep("run", "finished.yaml", grid))[0] < 10
    results = Results(learnsweep.folder / "finished.h5")
    assert not (results.status == PENDING).any()
    assert_copies(results, ["K=" not in point for point in results.points], [""])
    learnsweep("status", "finished.h5", "--verify")


def test_formulas_and_the_theory_table_know_them(learnsweep):
    text = f'measure: {{square: "Q[1,1]"}}{ONE_FIELD}'
    learnsweep("run", learnsweep.write("sweep.yaml", text))
    values = Results(learnsweep.folder / "sweep.h5").values
    finite = np.isfinite(values["q"])
    np.testing.assert_allclose(values["square"][finite], values["q"][finite], rtol=1e-14)
    learnsweep("run", learnsweep.write("plain.yaml", ONE_FIELD.replace("R[1,1]", "r")))
    stops = Results(learnsweep.folder / "plain.h5").values["alpha_stop"]
    assert 0 < values["alpha_stop"][2, 0] == stops[2, 0]

    table = learnsweep("theory", learnsweep.write("mixed.yaml", ONE_FIELD + NETWORK)).stdout
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["r0"] == "0.3"]
    assert [row["learner"] for row in rows[:4]] == ["hebb"] * 4
    for row in rows[:4]:
        assert row["theory_R_0_0"] == row["theory_r"] != row["theory_R_0_1"] == ""
