"""Wherever K = M = 1, both `r` and `R` have their values, whichever of them the file stores."""

import h5py
import numpy as np
import pytest

import learnsweep
from learnsweep import select
from learnsweep.committee import is_committee
from learnsweep.point import points
from learnsweep.report.cli import main

ONE_FIELD = "  - {task: linear, learner: sgd, eta: 0.5, N: 20}\n"
NETWORKS = """
  - {task: linear, learner: network, K: [1, 2], activation: u^2, eta: 0.01, N: 20}
  - {task: perceptron, learner: network, K: 1, activation: linear, N: 20}
  - {task: committee, learner: hebb, N: 20}
"""


def run(program, name, grids):
    sweep = f"replicas: 4\nalpha: [0, 1, 2]\nsweep:\n{grids}"
    program("run", program.write(f"{name}.yaml", sweep), "--quiet")
    return program.folder / f"{name}.h5"


@pytest.fixture(scope="module")
def mixed(program):
    return run(program, "mixed-students", ONE_FIELD + NETWORKS)


def assert_has_both(ds):
    for prefix in ("", "theory_"):
        q, r = ds[f"{prefix}q"].values, ds[f"{prefix}r"].values
        assert np.isfinite(r).all()
        np.testing.assert_allclose(ds[f"{prefix}Q"].values[..., 0, 0], q, rtol=1e-14)
        np.testing.assert_array_equal(ds[f"{prefix}R"].values[..., 0, 0], r)


def test_one_field_has_matrices_that_take_no_room(program):
    path = run(program, "one-field", ONE_FIELD)
    with h5py.File(path) as file:
        assert "R" not in file
    ds = learnsweep.open(path)
    assert_has_both(ds)
    assert not any(map(is_committee, points(ds)))


def test_a_mixed_file_has_both_only_where_there_is_one_of_each(mixed):
    ds = learnsweep.open(mixed)
    for single in (select(ds, learner="sgd"), select(ds, K=1)):
        assert_has_both(single)
        assert single["R"].isel(unit=1).isnull().all()
    for several in (select(ds, K=2), select(ds, learner="hebb")):
        assert several["r"].isnull().all()
        assert several["R"].isel(unit=0, teacher_unit=0).notnull().all()


def test_a_mixed_file_has_a_report(mixed, tmp_path):
    assert main([str(mixed), "-o", str(tmp_path / "report")]) == 0
    assert any(tmp_path.iterdir())
