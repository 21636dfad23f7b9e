"""Padding takes no room, and yet every reader sees it."""

import json
import random
import shutil
import subprocess

import h5py
import numpy as np
import pytest
import xarray as xr
from runs import Results

import learnsweep as package

COMMITTEES = """
replicas: 16
precision: 0.02
max_replicas: 1024
alpha: {from: 0, to: 20, points: 41}
sweep:
  - {task: committee, learner: sgd, N: 50, K: [2, 4, 8]}
  - {task: perceptron, learner: hebb, N: 10, alpha_max: 3}
  - {task: perceptron, learner: hebb, N: 3, noise: 1}
"""
BYTES_PER_FILE, BYTES_PER_POINT = 150_000, 2000


@pytest.fixture(scope="module")
def committees(module_learnsweep):
    module_learnsweep("run", module_learnsweep.write("sweep.yaml", COMMITTEES))
    return module_learnsweep.folder / "sweep.h5"


@pytest.fixture
def results(learnsweep, committees):
    learnsweep.write("sweep.yaml", COMMITTEES)
    return shutil.copy(committees, learnsweep.folder / "sweep.h5")


def assert_is_compact(path):
    stored = Results(path)
    values = 8 * sum(np.count_nonzero(~np.isnan(array)) for array in stored.values.values())
    allowed = 1.3 * values + BYTES_PER_FILE + BYTES_PER_POINT * len(stored.points)
    assert path.stat().st_size <= allowed
    assert sum(array.nbytes for array in stored.values.values()) > 2 * allowed


def test_a_file_is_little_larger_than_its_values(committees):
    assert_is_compact(committees)


def test_check_foretells_the_size(learnsweep):
    sweep = learnsweep.write("sweep.yaml", COMMITTEES.replace("1024", "16"))
    learnsweep("run", sweep)
    foretold = json.loads(learnsweep("check", sweep, "--json").stdout)["file_bytes"]
    assert (learnsweep.folder / "sweep.h5").stat().st_size == pytest.approx(foretold, rel=0.05)


def draw_pick(chance, length):
    some = chance.choices(range(length), k=chance.randrange(1, 5))
    part = slice(some[0], chance.choice([None, some[-1] + 1]), chance.choice([1, 2, 7]))
    return chance.choice([slice(None), slice(None, None, -1), part, some[0], some, sorted(some)])


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_all_readers_see_the_padding(committees, engine):
    ds = xr.load_dataset(committees, engine=engine)
    requested = ds.replica < ds.replicas
    assert (ds.status == xr.where(requested, 1, 4)).all()
    recorded = requested & (ds.alpha <= ds.alpha_max)
    assert (ds.eg.notnull() == recorded).all()
    assert (ds.Q.count(["unit", "unit_2"]) == ds.K.fillna(1) ** 2 * recorded).all()
    with package.open(committees) as opened:
        for name in ("Q", "eg", "theory_R", "status"):
            np.testing.assert_array_equal(opened[name], ds[name])
        chance = random.Random(1)
        for name in ("Q", "R", "eg", "r", "theory_Q", "step", "checksum") * 30:
            picks = {axis: draw_pick(chance, length) for axis, length in ds[name].sizes.items()}
            np.testing.assert_array_equal(opened[name].isel(picks), ds[name].isel(picks))


@pytest.mark.parametrize(
    ("options", "code"), [([], 0), (["-f", "GZIP=1"], 2), (["-f", "NONE", "-l", "CONTI"], 0)]
)
def test_copies_by_h5repack_are_read_and_extended(learnsweep, results, options, code):
    copy = learnsweep.folder / "copy.h5"
    subprocess.run(["h5repack", *options, results, copy], check=True)
    assert learnsweep("summary", copy).stdout == learnsweep("summary", results).stdout
    with package.open(copy) as opened:
        np.testing.assert_array_equal(opened.R, Results(results).values["R"])
    learnsweep("run", "sweep.yaml", "--set=K=3", "-o", copy, expect=code)
    if code == 0:
        learnsweep("run", "sweep.yaml", "--set=K=3")
        Results(copy).assert_equals(Results(results))
        assert_is_compact(copy)


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_additions_outlast_the_moving_of_the_values(learnsweep, results, engine):
    ds = xr.load_dataset(results)
    ds.eg.mean("replica").rename("mine").to_netcdf(results, mode="a", engine=engine)
    with h5py.File(results, "r+") as file:
        file.copy("eg", file.create_group("backup"), without_attrs=True)
    learnsweep("run", "sweep.yaml", "--set=replicas=48")
    learnsweep("status", results, "--verify")
    grown = xr.load_dataset(results, engine=engine)
    np.testing.assert_array_equal(grown.mine, ds.eg.mean("replica"))
    with h5py.File(results) as file:
        np.testing.assert_array_equal(file["backup/eg"], ds.eg)


def test_an_edit_in_place_is_seen_and_mended(learnsweep, results):
    whole = Results(results)
    with h5py.File(results, "r+") as file:
        assert file["Q"].is_virtual
        file["Q"][1, 3, 5, 2, 2] = 7
        file["status"][0, 1] = 0
    assert learnsweep("status", results, expect=1).stderr.count("replica 3") == 1
    learnsweep("run", "sweep.yaml", ranks=2)
    Results(results).assert_equals(whole)


def test_a_dataset_that_no_point_fills_is_all_padding(learnsweep):
    grid = "{task: committee, learner: sgd, N: 10, K: 3}"
    text = f"replicas: 500\nalpha: {{from: 0, to: 1, points: 41}}\nsweep: {grid}"
    learnsweep("run", learnsweep.write("sweep.yaml", text))
    with h5py.File(learnsweep.folder / "sweep.h5") as file:
        assert file["r"].is_virtual
        assert np.isnan(file["r"]).all()
    with package.open(learnsweep.folder / "sweep.h5") as opened:
        assert opened.r.isnull().all()
    learnsweep("run", "sweep.yaml", "--set=task=perceptron", "--set=learner=hebb", "--set=K=null")
    assert np.isfinite(Results(learnsweep.folder / "sweep.h5").values["r"][1]).all()


def test_missing_values_are_named(learnsweep, results):
    with h5py.File(results, "r+") as file:
        del file["learnsweep_packed/Q"]
    assert "/Q is missing" in learnsweep("summary", results, expect=2).stderr


@pytest.mark.parametrize("seed", range(3))
def test_drawn_shapes_grow_to_the_values_of_points_run_alike(learnsweep, seed):
    """The reference gives every point the same replicas and times, and so packs them otherwise."""
    chance = random.Random(seed)
    period = chance.choice([2, 3, 1000])
    kinds = [(chance.choice([2, 17, 33, 34]), chance.choice([1, 2, 33, 34])) for _ in range(period)]
    kinds[:2] = [(2, 1), (34, 34)]
    grids = [
        {"task": "perceptron", "learner": "hebb", "eta": 1 + i / 1000, "N": kinds[i % period][0]}
        for i in range(150)
    ]

    def run(name, grids, times):
        sweep = {"alpha": list(range(times)), "record": ["weights"], "sweep": grids}
        learnsweep("run", learnsweep.write(f"{name}.yaml", json.dumps(sweep)), "--no-theory")
        learnsweep("status", f"{name}.h5", "--verify")
        return Results(learnsweep.folder / f"{name}.h5")

    wanted = [
        grid | {"replicas": kinds[i % period][1], "alpha_max": 2 + i % period % 2}
        for i, grid in enumerate(grids)
    ]
    run("grown", [grid | {"replicas": 1} for grid in wanted[:90]], 2)
    run("grown", wanted[:70], 4)
    grown = run("grown", wanted[70:], 4)
    whole = run("whole", [grid | {"replicas": 34} for grid in grids], 4)
    for name in ("w", "teacher", "eg"):
        expected = whole.values[name].copy()
        for row, grid in zip(expected, wanted, strict=True):
            row[grid["replicas"] :] = np.nan
            if name != "teacher":
                row[:, grid["alpha_max"] + 1 :] = np.nan
        np.testing.assert_array_equal(grown.values[name], expected)
        with package.open(learnsweep.folder / "grown.h5") as opened:
            np.testing.assert_array_equal(opened[name], expected)
