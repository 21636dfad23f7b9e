"""Several results files as one Dataset, and Datasets that outlive their file."""

import json
import os
import pickle
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

import learnsweep
from learnsweep import Status

pytest_plugins = ["python.driving"]
pytestmark = pytest.mark.usefixtures("shell")

RELEASE = Path(__file__).parents[1] / "fixtures" / "150285d"
COMMITTEE = {"task": "committee", "learner": "sgd"}


def written(name, *, seed=1, replicas=4, alpha=(0, 1, 2), measure=None, **keys):
    size = {} if "file" in keys else {"N": 20}
    grid = {"task": "perceptron", "learner": "perceptron"} | size | keys
    sweep = {"seed": seed, "replicas": replicas, "alpha": alpha, "sweep": grid}
    Path(f"{name}.json").write_text(json.dumps(sweep | ({"measure": measure} if measure else {})))
    subprocess.run([os.environ["LEARNSWEEP"], "run", f"{name}.json", "--overwrite"], check=True)
    return f"{name}.h5"


def values(path, name="eg"):
    if isinstance(path, list):
        with learnsweep.open(path) as ds:
            return ds[name].values
    with h5py.File(path) as file:
        return file[name][:]


def test_parts_of_a_sweep_join_into_the_whole():
    parts = [written("a", N=20, eta=[0.1 + 0.2, 1]), written("b", N=[20, 40], eta=[0.3, 1])]
    with learnsweep.open(parts) as ds:
        for name in ("eg", "q", "status", "step", "theory_eg", "replicas", "N", "eta"):
            np.testing.assert_allclose(ds[name], values("b.h5", name), rtol=1e-9, err_msg=name)
        assert ds["source_points"].values[[1, 2]].tolist() == [
            "a.h5, point 1; b.h5, point 1",
            "b.h5, point 2",
        ]


def test_seeds_are_pooled_and_a_repeated_trajectory_counts_once():
    paths = [written("a"), written("b", seed=2, replicas=3), written("c", replicas=6)]
    paths.append(shutil.copy("b.h5", "copy.h5"))
    expected = np.concatenate([values("c.h5"), values("b.h5")], axis=1)
    with learnsweep.open(paths) as ds:
        np.testing.assert_array_equal(ds["eg"], expected)
        np.testing.assert_array_equal(ds["eg"][0, [8, 1, 5], ::-1], expected[0, [8, 1, 5], ::-1])
        assert ds["seed"].values.tolist() == [1] * 6 + [2] * 3
        found = learnsweep.ensemble(ds).isel(point=0, alpha=-1)
        assert found["n"] == 9
        assert found["sem"] == pytest.approx(expected[0, :, -1].std(ddof=1) / 3)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(ds))["eg"], expected)
    assert values(["a.h5", Path("a.h5").absolute()]).shape == (1, 4, 3)


def test_a_finished_trajectory_takes_the_place_of_an_unfinished_one():
    written("whole")
    with h5py.File(shutil.copy("whole.h5", "partial.h5"), "r+") as file:
        file["status"][0, :2] = [Status.PENDING, Status.FAILED]
        file["eg"][0, :2] = 7
    for paths in (["partial.h5", "whole.h5"], ["whole.h5", "partial.h5"]):
        with learnsweep.open(paths) as ds:
            np.testing.assert_array_equal(ds["eg"], values("whole.h5"))
            assert (ds["status"] == Status.DONE).all()
    with learnsweep.open(["partial.h5", written("other", seed=2)]) as ds:
        assert ds["status"].values.tolist() == [[0, 3, 1, 1, 1, 1, 1, 1]]
        assert ds["eg"][0, :2].isnull().all()


def test_other_models_times_and_matrices_are_padded():
    paths = [
        written("a", alpha=[0, 1], learner="formula", rule="y*(y*h<kappa)", kappa=1),
        written("b", alpha=[0, 0.5, 2], K=3, **COMMITTEE),
        written("c", alpha=[1], K=2, replicas=2, **COMMITTEE),
    ]
    with learnsweep.open(paths) as ds:
        assert ds["alpha"].values.tolist() == [0, 0.5, 1, 2]
        np.testing.assert_array_equal(ds["kappa"], [1, np.nan, np.nan])
        np.testing.assert_array_equal(ds["Q"][1, :, [0, 1, 3]], values("b.h5", "Q")[0])
        np.testing.assert_array_equal(ds["Q"][2, :2, [2], :2, :2], values("c.h5", "Q")[0])
        assert ds["Q"].count() == 4 * 3 * 9 + 2 * 4
        counts = learnsweep.ensemble(ds)["n"].values.tolist()
        assert counts == [[4, 0, 4, 0], [4, 4, 0, 4], [0, 0, 2, 0]]


def test_replicas_with_other_times_are_pooled_with_a_warning():
    paths = [written("a", alpha=[0, 1]), written("b", seed=2)]
    with pytest.warns(UserWarning, match="recorded at different times"):
        ds = learnsweep.open(paths)
    assert learnsweep.ensemble(ds)["n"].values.tolist() == [[8, 8, 4]]


def test_a_measure_is_added_by_a_second_run_but_may_not_have_two_meanings():
    paths = [written("a"), written("b", measure={"m": "2*q"})]
    np.testing.assert_array_equal(values(paths, "m"), 2 * values("a.h5", "q"))
    with pytest.raises(learnsweep.InputError, match=r"m is .* in b\.h5, but .* in c\.h5"):
        learnsweep.open([*paths, written("c", seed=2, measure={"m": "3*q"})])


def test_the_points_of_the_first_release_are_those_of_today(shell):
    old = RELEASE / "finished.h5"
    shell("run", RELEASE / "finished.yaml", "--set", "seed=99", "--no-theory")
    with learnsweep.open(old) as alone:
        right = np.array([not point.fault for point in learnsweep.points(alone)])
    with pytest.warns(UserWarning, match="got wrong"):
        ds = learnsweep.open([old, "finished.h5"])
    with ds:
        np.testing.assert_array_equal(ds["replicas"], (1 + right) * values(old, "replicas"))
        np.testing.assert_array_equal(ds["theory_eg"][right], values(old, "theory_eg")[right])


def test_runs_that_stop_are_pooled_over_the_time_that_all_were_given():
    rule = {"until": "eg < 0.2", "replicas": 32}
    paths = [written("a", alpha=[0, 3], **rule), written("b", seed=2, alpha=[0, 3, 30], **rule)]
    expected = np.concatenate([values(path, "alpha_stop") for path in paths], axis=1)
    assert (expected > 3).any()
    assert (expected <= 3).any()
    with pytest.warns(UserWarning, match="ends with its shortest run"):
        found = values(paths, "alpha_stop")
    np.testing.assert_array_equal(found, np.where(expected <= 3, expected, np.nan))


def test_a_data_set_is_known_by_its_contents():
    x = np.random.default_rng(1).normal(size=(40, 3))
    paths = []
    for name, column in (("first.h5", 0), ("renamed.h5", 0), ("first.h5", 1)):
        learnsweep.write_data(name, x, x[:, column] > 0)
        paths.append(written(len(paths), task="data", file=name))
    np.testing.assert_array_equal(values(paths), np.concatenate([values("0.h5"), values("2.h5")]))


@pytest.mark.filterwarnings("ignore:String dimension")
def test_a_saved_join_opens_but_is_not_joined_again():
    with learnsweep.open([written("a"), written("b", seed=2)]) as ds:
        ds.to_netcdf("both.nc", engine="h5netcdf")
        np.testing.assert_array_equal(values(["both.nc"]), ds["eg"])
    with pytest.raises(learnsweep.InputError, match="join the originals"):
        learnsweep.open(["both.nc", "a.h5"])


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([], "empty"),
        (["a.h5", "lost.h5"], "lost.h5"),
        (["a.h5", 1], "path"),
        (["a.h5", xr.Dataset()], "encoding"),
    ],
)
def test_a_bad_list_is_explained(paths, message):
    written("a")
    with pytest.raises(learnsweep.InputError, match=message):
        learnsweep.open(paths)


@pytest.mark.filterwarnings("ignore:In a future version of xarray")
def test_plain_xarray_concatenates_points():
    paths = [written("a"), written("b", learner="bayes-scalar", N=[30, 40])]
    both = xr.concat([learnsweep.open(path) for path in paths], "point")
    assert both["N"].values.tolist() == [20, 30, 40]
    expected = np.concatenate([values(path) for path in paths])
    np.testing.assert_array_equal(both["eg"], expected)
    np.testing.assert_allclose(learnsweep.ensemble(both)["mean"], expected.mean(axis=1))


@pytest.mark.parametrize(("paths", "change"), [("a.h5", {}), (["b.h5", "a.h5"], {"eta": 0.5})])
def test_a_dataset_never_reads_the_run_that_overwrote_its_file(paths, change):
    written("a")
    written("b", N=30)
    with learnsweep.open(paths) as ds:
        lazy, right = pickle.dumps(ds), ds["eg"].values
    with learnsweep.open(paths) as other:
        loaded = pickle.dumps(other.load())
    np.testing.assert_array_equal(pickle.loads(lazy)["eg"], right)
    written("a", **change)
    for stale in (pickle.loads(lazy), ds):
        with pytest.raises(learnsweep.InputError, match=r"a\.h5 has been overwritten"):
            stale["eg"].load()
    np.testing.assert_array_equal(pickle.loads(loaded)["eg"], right)
    Path("a.h5").unlink()
    with pytest.raises(learnsweep.InputError, match="has been removed"):
        pickle.loads(lazy)["eg"].load()
