"""The file tells the package what its formulas imply, and an older file can be made to."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import learnsweep
from learnsweep import select
from learnsweep.audit import Audit, audit_of
from learnsweep.comparison import examples_of
from learnsweep.point import common_keys
from learnsweep.scales import _gain
from learnsweep.spellings import as_written
from learnsweep.symmetry import symmetry_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
FACTS = "learnsweep_facts"
HEBB = {"task": "perceptron", "learner": "hebb"}
NETWORK = {"task": "committee", "learner": "network", "N": 10, "eta": 0.01}


def run(program, name, grid, **top):
    text = json.dumps({"replicas": 2, "alpha": [0, 1], **top, "sweep": grid})
    program("run", program.write(f"{name}.yaml", text), "--quiet", "--no-theory")
    return program.folder / f"{name}.h5"


def batches(ds):
    return sorted(
        [point.keys["batch"] for point in group] for group in learnsweep.families(ds, "N")
    )


def test_formulas_outlast_the_sweep_that_gave_them(program):
    run(program, "grown", HEBB | {"N": [100, 400], "batch": "sqrt(N)"})
    path = run(program, "grown", HEBB | {"N": [100, 400], "batch": [10, "N/10"]}, replicas=3)
    program("rerun", path, "--points=0")
    with learnsweep.open(path) as ds:
        assert batches(ds) == [[10, 10], [10, 20], [10, 40]]
        assert select(ds, batch="SQRT( n )")["batch"].values.tolist() == [10, 20]
        assert select(ds, N="10^2", batch="20/2").sizes["point"] == 1


@pytest.mark.filterwarnings("ignore:String dimension")
def test_formulas_survive_joins_selections_and_copies(program, tmp_path):
    grids = [HEBB | {"N": size, "batch": [2, "sqrt(N)"]} for size in (100, 400)]
    with learnsweep.open([run(program, f"part{i}", g) for i, g in enumerate(grids)]) as ds:
        assert batches(ds) == batches(ds.isel(point=[3, 0, 2, 1])) == [[2, 2], [10, 20]]
        ds.to_netcdf(tmp_path / "copy.nc", engine="h5netcdf")
    with learnsweep.open(tmp_path / "copy.nc") as copy:
        assert batches(copy) == [[2, 2], [10, 20]]
        members = learnsweep.points(select(copy, batch="sqrt(N)"))
    assert {keys["batch"] for keys in as_written([p.keys for p in members])} == {"sqrt(N)"}
    audits = [Audit({**members[1].keys, "batch": batch}, {}, "", "") for batch in (2, 20)]
    assert audit_of(common_keys(members, "N"), audits) is audits[1]


def test_summary_follows_a_formula_and_the_keys_that_copy_it(program):
    grid = {"task": "perceptron", "learner": "bayes-scalar", "noise": "1/N", "until": "eg < 0.3"}
    run(program, "stops", grid | {"N": 20}, replicas=16, alpha=[0, 9])
    path = run(program, "stops", grid | {"N": 40}, replicas=16, alpha=[0, 9])
    rows = csv.DictReader(io.StringIO(program("summary", path).stdout))
    assert {(row["N"], bool(row["alpha_stop_slope"])) for row in rows} == {
        ("20", False),
        ("40", True),
    }


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"activation": "abs(u)"}, {"parity": 1, "mirrored": [True] * 2, "odd": [0, 0]}),
        ({"activation": "u^3", "teacher_lengths": "unit"}, {"lengths": [1, 2], "alike": False}),
        ({"teacher_weights": "3 - 2*unit"}, {"parity": -1, "odd": [1, -1], "even": [0, 0]}),
        ({"teacher_activation": "relu"}, {"odd": [1, 1], "even": [0, 0], "alike": True}),
        ({"activation": "abs(u)", "teacher_overlap": 0.5}, {"mirrored": [False] * 2}),
        ({"activation": "abs(u) + a*u", "a": 0}, {"parity": 1}),
        ({"activation": "abs(u) + a*u", "a": 1e-6}, {"parity": 0}),
        ({"task": "formula", "target": "b1 - b2^2", "activation": "relu"}, {"even": [0, -1]}),
    ],
)
def test_the_symmetries_are_those_of_the_formulas(program, request, keys, expected):
    with learnsweep.open(run(program, request.node.callspec.id, NETWORK | keys)) as ds:
        found = symmetry_of(*learnsweep.points(ds))
    assert {name: np.asarray(getattr(found, name)).tolist() for name in expected} == expected
    assert not found.obstacle


def test_named_activations_need_no_facts(program):
    grid = NETWORK | {"activation": ["erf", "tanh", "relu", "linear"], "M": [1, 3]}
    with learnsweep.open(run(program, "named", grid | {"teacher_overlap": [0, 0.3]})) as ds:
        bare = learnsweep.points(ds.drop_vars(FACTS))
        for point, other in zip(learnsweep.points(ds), bare, strict=True):
            np.testing.assert_equal(vars(symmetry_of(point)), vars(symmetry_of(other)))


def test_the_gain_is_the_mean_of_the_schedule_so_far(program):
    grid = HEBB | {"N": 10, "schedule": "a*alpha", "a": [1, 3], "momentum": 0.5}
    run(program, "gain", grid, alpha=[0, 1, 10])
    with learnsweep.open(run(program, "gain", grid, alpha=[0, 1, 10, 100])) as ds:
        gains = [[_gain(point, time) for time in (2, 3)] for point in learnsweep.points(ds)]
    np.testing.assert_allclose(gains, np.outer([1, 3], [10, 100]), rtol=0.02)


def test_only_own_keys_of_the_task_decide_the_examples(program):
    grid = NETWORK | {"task": "formula", "target": "tanh(Gain*b)", "gain": [1, 2]}
    with learnsweep.open(run(program, "own", grid | {"eta": "a/10", "a": [1, 2]})) as ds:
        seen = {(p.keys["gain"], examples_of(p)) for p in learnsweep.points(ds)}
    assert len(seen) == len({examples for _, examples in seen}) == 2


def test_a_released_file_declines_until_it_is_upgraded(program):
    folder = shutil.copytree(FIXTURES / "cff785e", program.folder / "released")
    path = folder / "finished.h5"
    with learnsweep.open(path) as ds:
        before = ds["eg"].values
        typed = select(ds, activation="softplus(u)", engine="full")
        remedy = "rerun --upgrade"
        with (
            pytest.warns(UserWarning, match=remedy),
            pytest.raises(learnsweep.InputError, match=remedy),
        ):
            learnsweep.escape_times(typed)
        with pytest.warns(UserWarning, match=remedy), pytest.raises(learnsweep.InputError):
            select(ds, eta="3/sqrt(N)")
        (scheduled,) = learnsweep.points(select(ds, kappa=0.5, engine="full"))
        with pytest.warns(UserWarning, match=remedy):
            assert _gain(scheduled, -1) == np.inf

    program("rerun", path, "--upgrade")
    program("status", path, "--verify")
    with learnsweep.open(path) as ds:
        np.testing.assert_array_equal(ds["eg"], before)
        assert select(ds, eta="3/sqrt(N)").sizes["point"] == 2
        typed = select(ds, activation="softplus(u)", engine="full")
        assert symmetry_of(*learnsweep.points(typed)).lengths.tolist() == [1, 2]
        assert learnsweep.escape_times(typed).size == 2
    upgraded = path.stat().st_ino
    program("rerun", path, "--upgrade")
    assert path.stat().st_ino == upgraded


def test_a_file_of_the_first_release_can_be_upgraded(program):
    path = shutil.copy(FIXTURES / "150285d" / "finished.h5", program.folder / "first.h5")
    with learnsweep.open(path) as ds:
        before = ds["eg"].values
    program("rerun", path, "--upgrade")
    with learnsweep.open(path) as ds:
        assert all(ds[FACTS].values)
        np.testing.assert_array_equal(ds["eg"], before)
