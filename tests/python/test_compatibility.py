"""Files of every format, files that other tools have touched, and numbers as NumPy gives them."""

import html
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

import learnsweep
from learnsweep.report.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
NEAR = 0.1 + 0.2


def written(program, name, text):
    program("run", program.write(f"{name}.yaml", text), "--quiet")
    return program.folder / f"{name}.h5"


@pytest.fixture
def copy(results, tmp_path):
    return shutil.copy(results("separable"), tmp_path / "copy.h5")


def test_the_first_format_has_empty_theory_notes():
    with learnsweep.open(FIXTURES / "twins.h5") as ds:
        assert ds["theory_note"].values.tolist() == ["", ""]


def test_theory_notes_reach_the_report(program, tmp_path):
    path = written(program, "noted", "alpha: [0, 1]\nsweep: {task: committee, learner: sgd, N: 8}")
    with learnsweep.open(path) as ds:
        note = ds["theory_note"].values[0]
        with pytest.raises(learnsweep.InputError, match=r"the file has (?!.*checksum)"):
            learnsweep.ensemble(ds, "checksum")
    assert note
    assert main([str(path), "-o", str(tmp_path)]) == 0
    assert json.loads((tmp_path / "findings.json").read_text())["points"][0]["theory_note"] == note
    assert note in html.unescape((tmp_path / "index.html").read_text())


def test_what_users_add_does_not_disturb(copy, tmp_path):
    with learnsweep.open(copy) as ds:
        before = learnsweep.ensemble(ds)
    with h5py.File(copy, "r+") as file:
        file["fit"] = np.arange(35.0).reshape(5, 7)
        file["remark"] = "by hand"
        file["notes/lost"] = h5py.ExternalLink("gone.h5", "/")
        file.attrs["author"] = file["eg"].attrs["author"] = "me"
    with learnsweep.open(copy) as ds:
        xr.testing.assert_equal(learnsweep.ensemble(ds), before)
        assert learnsweep.grid(ds)["fit"].values[4, 6] == 34
    assert main([str(copy), "-o", str(tmp_path / "report")]) == 0


def test_an_addition_that_xarray_cannot_read_is_named(copy):
    with h5py.File(copy, "r+") as file:
        file["lost"] = h5py.SoftLink("/nowhere")
    with pytest.raises(learnsweep.InputError, match="has lost added"):
        learnsweep.open(copy)
    with h5py.File(copy, "r+") as file:
        file.create_group("mine")
        file.move("lost", "mine/lost")
    learnsweep.open(copy).close()


@pytest.mark.filterwarnings("ignore:String dimension")
def test_a_file_that_xarray_saved_again_opens_if_it_is_whole(copy, tmp_path):
    with learnsweep.open(copy) as ds:
        ds.to_netcdf(tmp_path / "whole.nc", engine="h5netcdf")
        ds[["eg"]].to_netcdf(tmp_path / "part.nc", engine="h5netcdf")
        with learnsweep.open(tmp_path / "whole.nc") as again:
            np.testing.assert_array_equal(again["eg"], ds["eg"])
    with pytest.raises(learnsweep.InputError, match="saved again by xarray"):
        learnsweep.open(tmp_path / "part.nc")


def test_omitted_matrices_are_named_and_the_report_does_without(program, tmp_path):
    sweep = (
        "replicas: 8\nalpha: [0, 1]\nomit: Q\nsweep: {task: committee, learner: sgd, N: [8, 16]}"
    )
    path = written(program, "omitted", sweep)
    assert main([str(path), "-o", str(tmp_path)]) == 0
    assert "not analysed: Q" in (tmp_path / "index.html").read_text()
    with learnsweep.open(path) as ds:
        for analysis in (learnsweep.sorted_overlaps, learnsweep.escape_scaling):
            with pytest.raises(learnsweep.InputError, match=r"Q was not stored.*omit"):
                analysis(learnsweep.select(ds, N=8))


def test_select_forgives_rounding_and_nothing_else(program):
    sweep = """
alpha: [0]
sweep:
  - {task: perceptron, learner: hebb, N: [1e15, 999999999999999], r0: [-0.3, 0],
     eta: {from: 0.01, to: 1, points: 4, spacing: log}}
  - {task: committee, learner: sgd, N: 10, K: 1, M: 1, start: {Q: [[0.3]], R: [[0]]}}
"""
    with learnsweep.open(written(program, "rounded", sweep)) as ds:
        eta = np.logspace(-2, 0, 4)[1]
        chosen = learnsweep.select(ds, N=10**15 - 1, r0=NEAR - 0.3, eta=eta)
        assert chosen["point"].values.tolist() == [13]
        start = {"Q": np.array([[NEAR]]), "R": [[0]]}
        assert learnsweep.select(ds, N=10.000000000000002, start=start).sizes["point"] == 1
        with pytest.raises(learnsweep.InputError) as refusal:
            learnsweep.select(ds, eta=0.0464)
        for offered in str(refusal.value).partition("are: ")[2].split(", "):
            assert learnsweep.select(ds, eta=offered).sizes["point"] >= 4


def test_two_spellings_in_an_old_file_make_one_family_but_twins_stay_apart():
    with learnsweep.open(FIXTURES / "twins.h5") as ds:
        assert learnsweep.select(ds, eta=0.3).sizes["point"] == 2
        assert learnsweep.grid(ds)["eta"].values.tolist() == [0.3, NEAR]
        (family,) = learnsweep.families(ds.assign_coords(N=("point", [10, 20])), "N")
        assert [point.keys["eta"] for point in family] == [0.3, 0.3]
