"""Stopping times and typed formulas through the whole program, also in released files."""

import csv
import shutil

import h5py
import numpy as np
import pytest
from conftest import ROOT
from runs import DONE, FAILED, Results, planned

RELEASE = ROOT / "tests" / "fixtures" / "cff785e"


@pytest.mark.parametrize("engine", ["reduced", "full"])
def test_an_extension_records_a_time_that_rounds_to_the_stop(learnsweep, engine):
    grid = f"{{task: perceptron, learner: hebb, N: 10, until: alpha >= 1, engine: {engine}}}"
    sweep = learnsweep.write("s.yaml", f"alpha: [0, 1]\nsweep: {grid}")
    run = ["run", sweep, "--set=alpha=[0, 1, 1.01, 2]"]
    learnsweep("run", sweep)
    learnsweep(*run)
    learnsweep(*run, "-o", "fresh.h5")
    extended = Results(learnsweep.folder / "s.h5")
    extended.assert_equals(Results(learnsweep.folder / "fresh.h5"))
    assert np.isfinite(extended.values["eg"][0, 0]).tolist() == [True, True, True, False]


def test_an_unknown_time_has_a_reason_and_spoils_the_distribution(learnsweep):
    grid = (
        "{task: perceptron, learner: hebb, N: 20, until: sqrt(r + 0.01) > 1, q0: 1, start: random}"
    )
    sweep = learnsweep.write("s.yaml", f"replicas: 16\nalpha: [0, 9]\nsweep: {grid}")
    learnsweep("run", sweep, expect=3)
    assert set(Results(learnsweep.folder / "s.h5").status[0]) == {DONE, FAILED}
    assert "until is NaN at alpha = 0" in learnsweep("status", "s.h5").stdout
    row = next(csv.DictReader(learnsweep("summary", "s.h5").stdout.splitlines()))
    assert row["alpha_stop_median"] == row["alpha_stop_mean"] == ""


def test_released_points_stay_beside_those_that_supersede_them(learnsweep):
    for name in ("superseded.h5", "superseded.yaml"):
        shutil.copy(RELEASE / name, learnsweep.folder)
    assert "rounding distorts" in learnsweep("run", "superseded.yaml", expect=2).stderr
    learnsweep("theory", "superseded.yaml")

    text = (RELEASE / "superseded.yaml").read_text().replace("eta: 1e-14", "eta: 1")
    run = ["run", learnsweep.write("superseded.yaml", text)]
    assert planned(learnsweep(*run)) == (4, 0)
    with h5py.File(learnsweep.folder / "superseded.h5") as file:
        old, new = file["alpha_stop"][0], file["alpha_stop"][2]
        np.testing.assert_array_equal(file["until_every"][:], [0.01, np.nan, np.nan, np.nan])
    assert (old == 0.01).all()
    assert ((new > 0) & (new < old)).all()

    assert planned(learnsweep(*run, "--set=until_every=0.01", "--set=replicas=3")) == (2, 0)
    assert planned(learnsweep("rerun", "superseded.h5", "--points=1")) == (2, 0)
    learnsweep("status", "superseded.h5", "--verify")


@pytest.mark.parametrize(
    ("grid", "key", "typed", "guarded"),
    [
        (
            "task: committee, learner: network, eta: 0.05",
            "activation",
            "relu(u)^1.5",
            "if(u > 0, u^1.5, 0)",
        ),
        (
            "task: perceptron, learner: sgd, model: formula",
            "log_likelihood",
            "-max(0, 1 - y*h)^1.5",
            "if(y*h < 1, -(1 - y*h)^1.5, 0)",
        ),
    ],
)
def test_a_power_of_a_flat_part_learns_as_its_guarded_twin(learnsweep, grid, key, typed, guarded):
    grid = f'{{{grid}, N: 50, {key}: ["{typed}", "{guarded}"]}}'
    sweep = learnsweep.write("s.yaml", f"replicas: 4\nalpha: [0, 5]\nsweep: {grid}")
    learnsweep("run", sweep, "--no-theory")
    results = Results(learnsweep.folder / "s.h5")
    assert (results.status == DONE).all()
    np.testing.assert_allclose(*results.values["q"], rtol=1e-10)
