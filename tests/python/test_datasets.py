"""Opening, selecting and analysing files that the program wrote."""

import csv
import io
import os
import pickle
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from system.conftest import ROOT

import learnsweep
from learnsweep import plot
from learnsweep.keys import swept_keys

from .synthetic import dataset


@pytest.fixture
def ds(results):
    with learnsweep.open(results("perceptron")) as opened:
        yield opened


def test_data_that_status_does_not_vouch_for_is_masked(results, tmp_path):
    path = shutil.copy(results("perceptron"), tmp_path)
    with h5py.File(path, "r+") as file:  # as when a job dies between writing and marking
        file["status"][0, :3] = [0, 3, 2]
        stored = file["eg"][0, :4]
    assert np.isfinite(stored).all()
    stored[:2] = np.nan
    with learnsweep.open(path) as masked:
        np.testing.assert_array_equal(masked["eg"][0, :4], stored)
        np.testing.assert_array_equal(masked["eg"][[1, 0], [3, 0], -1][1], stored[[3, 0], -1])
        assert np.isnan(masked["eg"][0, 1, 2])


def test_open_select_and_grid_read_no_history(results, monkeypatch):
    path, read, original = results("perceptron"), [], os.preadv
    with h5py.File(path) as file:
        places = {
            name: (file[name].id.get_offset(), file[name].nbytes) for name in ("q", "r", "eg")
        }
        for name, flat in file["learnsweep_packed"].items():
            if name in places:
                places[name] = flat.id.get_offset(), flat.nbytes

    def noting(descriptor, buffers, offset):
        count = original(descriptor, buffers, offset)
        read.extend((name, count) for name, (at, size) in places.items() if 0 <= offset - at < size)
        return count

    monkeypatch.setattr(os, "preadv", noting)
    with learnsweep.open(path) as ds:
        cell = learnsweep.grid(learnsweep.select(ds, learner="perceptron")).sel(N=100, noise=0.3)
        assert not read
        cell["eg"].sel(eta=5).load()
    assert read == [("eg", 8 * 256 * 9)]


def test_plain_xarray_and_pickle_work_beside_it(ds, results):
    with xr.open_dataset(results("perceptron"), engine="h5netcdf") as plain:
        xr.testing.assert_equal(pickle.loads(pickle.dumps(ds))["eg"], plain["eg"])


def test_grid_has_the_swept_keys_as_dimensions(ds):
    grid = learnsweep.grid(ds)
    assert grid["eg"].dims == ("learner", "N", "noise", "eta", "replica", "alpha")
    for point in learnsweep.points(ds):
        for eta in [point.keys["eta"]] if "eta" in point.keys else grid["eta"].values:
            cell = grid.sel({k: point.keys[k] for k in ("learner", "N", "noise")} | {"eta": eta})
            np.testing.assert_array_equal(cell["eg"], ds["eg"][point.position])
            assert (cell["point"], cell["q0"]) == (point.number, point.keys["q0"])
    empty = grid.sel(learner="bayes-scalar", N=3000)
    assert empty["eg"].isnull().all()
    assert (empty["status"] == learnsweep.Status.NOT_REQUESTED).all()


def test_ensemble_and_grid_commute(ds):
    before, after = (
        learnsweep.ensemble(learnsweep.grid(ds)),
        learnsweep.grid(learnsweep.ensemble(ds)),
    )
    for name in ("n", "mean", "sem", "theory", "n_failed"):
        np.testing.assert_array_equal(before[name], after[name])


def test_leaving_a_key_out_can_be_one_of_its_values():
    ds = dataset([{"N": 4}, {"N": 4, "confine": 2.0}], [1], q=[[[7]], [[8]]])
    grid = learnsweep.grid(ds)
    np.testing.assert_array_equal(grid["confine"], [2, np.nan])
    assert grid["q"].values.ravel().tolist() == [8, 7]


def test_keys_that_follow_others_are_not_swept():
    def table(*rows):
        return [
            dict(zip(("N", "noise", "model_noise", "engine"), row, strict=True)) for row in rows
        ]

    assert swept_keys(table((9, 1, 1, "full"), (99, 2, 2, "reduced"))) == ["N", "noise"]
    assert swept_keys(table((9, 1, 1, "full"), (9, 1, 2, "full"))) == ["model_noise"]
    assert swept_keys(table((9, 1, 1, "full"), (9, 1, 1, "reduced"))) == ["engine"]


def test_ensemble_agrees_with_the_program_summary(program, results):
    path = results("counter-examples")
    rows = list(csv.DictReader(io.StringIO(program("summary", path).stdout)))
    with learnsweep.open(path) as ds:
        found = learnsweep.ensemble(ds, "q")
    for name in ("n", "mean", "sem", "var", "median"):
        expected = [float(row[f"q_{name}"] or "nan") for row in rows]
        np.testing.assert_allclose(found[name].values.ravel(), expected, rtol=1e-6, atol=1e-20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ds: learnsweep.select(ds, size=3), "no key size; the keys are task, learner, N"),
        (lambda ds: learnsweep.select(ds, noise=0.4), "its values are: 0, 0.3"),
        (lambda ds: learnsweep.ensemble(ds, "loss"), "no observable loss; the file has"),
        (lambda ds: learnsweep.self_averaging(ds, alpha=2.2), "the nearest time is 2"),
        (lambda ds: learnsweep.self_averaging(learnsweep.grid(ds)), "not a grid"),
        (lambda ds: learnsweep.sorted_overlaps(ds), "one committee point"),
        (lambda ds: learnsweep.self_averaging(ds.sel(alpha=5)), "argument alpha="),
        (lambda ds: learnsweep.power_laws(ds.isel(replica=0)), "no `replica` dimension"),
        (lambda ds: learnsweep.ensemble(ds.isel(replica=0)), "`replica` dimension"),
        (lambda ds: learnsweep.splits(ds.isel(point=0)), r"isel\(point=\[0\]\)"),
        (lambda ds: learnsweep.splits(ds.sel(alpha=slice(50, 60))), "no times left"),
        (lambda ds: learnsweep.extrapolate(learnsweep.ensemble(ds)), "the runs themselves"),
        (lambda ds: learnsweep.extrapolate(ds[["eg"]]), "lacks status, step, q"),
        (lambda ds: learnsweep.extrapolate(ds.transpose()), "in that order"),
        (lambda ds: learnsweep.best_rates(ds["eg"]), "the whole Dataset"),
        (lambda ds: learnsweep.best_rates([ds, ds]), "the list holds a Dataset"),
        (lambda ds: learnsweep.best_rates(ds, ["eg", "q"]), "one name"),
        (lambda ds: learnsweep.best_rates(ds, alpha=[1, 2]), "one number"),
        (lambda ds: learnsweep.power_laws(ds, window=4), "must be a pair"),
        (lambda ds: plot.variance_scaling(ds), "learnsweep.self_averaging returns"),
        (lambda ds: plot.escape_times(ds), "learnsweep.escape_scaling returns"),
        (lambda ds: plot.overlaps([]), "one committee point"),
        (lambda ds: plot.rate_map(ds, against="task"), "task is not a number"),
    ],
)
def test_mistakes_are_explained(ds, call, message):
    with pytest.raises(learnsweep.InputError, match=message):
        call(ds)


def test_the_perceptron_rule_self_averages_at_the_last_shared_time(ds):
    family = learnsweep.select(ds, learner="perceptron", noise=0, eta=0.7)
    (found,) = learnsweep.self_averaging(family)
    assert (found.verdict, found.alpha, len(found.sizes)) == ("self-averaging", 4, 4)
    assert found.interval[0] < 1 < found.interval[1]
    (limit,) = learnsweep.extrapolate(family)
    assert limit.limit.interval[0] < limit.theory < limit.limit.interval[1]


def test_best_rates_are_those_of_the_flow(ds):
    found = learnsweep.best_rates(learnsweep.select(ds, N=1000))
    theory = learnsweep.grid(ds)["theory_eg"].sel(learner="perceptron", N=1000, alpha=8)
    assert [best.eta for best in found] == theory.idxmin("eta").values.tolist()


def test_exact_on_line_learning_is_as_efficient_as_off_line(results):
    with learnsweep.open(results("bayes")) as ds:
        found = learnsweep.efficiency(ds, "fisher_error")
    ratios = {(f.keys["learner"], f.reference): f.ratio for f in found}
    assert ratios["bayes", "batch-bayes"].value == pytest.approx(1, abs=1e-6)
    low, high = ratios["bayes", "theory_fisher_error"].interval
    assert low < 1 < high


def test_committees_specialise_later_at_larger_sizes(results):
    with learnsweep.open(results("committee")) as ds:
        pairs = learnsweep.select(ds, K=2)
        (escape,) = learnsweep.escape_scaling(pairs)
        last = learnsweep.sorted_overlaps(learnsweep.select(pairs, N=30))["R"].isel(alpha=-1)
    assert escape.slope.interval[0] > 0
    np.testing.assert_allclose(last.median("replica"), np.eye(2), atol=0.01)


def test_the_example_in_the_manual_runs(results, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/analysis.md").read_text(encoding="utf-8")
    example = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    shutil.copy(results("perceptron"), "sweep.h5")
    exec(example, {})
    assert "0.7 self-averaging" in capsys.readouterr().out
    assert (tmp_path / "curves.pdf").is_file()


SCALAR_ANALYSES = [
    *(learnsweep.self_averaging, learnsweep.extrapolate, learnsweep.splits),
    *(learnsweep.power_laws, learnsweep.best_rates, learnsweep.efficiency),
    *(plot.learning_curves, plot.efficiency, plot.histogram, plot.rate_map),
]


@pytest.mark.parametrize("analysis", SCALAR_ANALYSES)
def test_a_matrix_is_refused_with_a_remedy(results, analysis):
    remedy = re.escape("ds.assign(x=ds['R'].isel(unit=0, teacher_unit=0))")
    with (
        learnsweep.open(results("committee")) as ds,
        pytest.raises(learnsweep.InputError, match=remedy),
    ):
        analysis(ds, "R")


def test_an_element_of_a_matrix_can_be_analysed(results):
    with learnsweep.open(results("committee")) as ds:
        pairs = learnsweep.select(ds, K=2)
        element = pairs["R"].isel(unit=0, teacher_unit=0)
        (found,) = learnsweep.self_averaging(pairs.assign(x=element), "x")
        np.testing.assert_allclose([s.mean for s in found.sizes], element[..., -1].mean("replica"))


@pytest.mark.parametrize("path", ["rates.h5", Path("rates.h5")])
def test_a_path_is_refused_with_a_remedy(path):
    others = [learnsweep.select, learnsweep.grid, learnsweep.ensemble, learnsweep.escape_times]
    for analysis in SCALAR_ANALYSES + others:
        with pytest.raises(learnsweep.InputError, match=re.escape("learnsweep.open('rates.h5')")):
            analysis(path)


def test_escape_times_takes_a_selection(results):
    with learnsweep.open(results("committee")) as ds:
        chosen = learnsweep.select(ds, N=30, K=2, activation="erf")
        (point,) = learnsweep.points(chosen)
        np.testing.assert_array_equal(
            learnsweep.escape_times(chosen), learnsweep.escape_times(point)
        )
        with pytest.raises(learnsweep.InputError, match="choose it by N, K"):
            learnsweep.escape_times(ds)


@pytest.mark.parametrize(
    ("sweep", "wanted", "numbers"),
    [
        ("perceptron", {"learner": "Bayes_Scalar", "n": "1e2", "NOISE": ".3"}, [20]),
        ("perceptron", {"eta": None, "N": np.array([300])}, [21, 22]),
        ("unstable", {"confine": "None"}, [21]),
        ("unstable", {"confine": ["none", 0.7]}, [21, 22]),
        ("unstable", {"start": {"Q": [[1e4]], "R": [[0]]}}, [23]),
        ("counter-examples", {"confine": "none", "N": "1_600"}, [8, 11]),
    ],
)
def test_select_takes_the_spellings_of_a_sweep_file(results, sweep, wanted, numbers):
    with learnsweep.open(results(sweep)) as ds:
        assert learnsweep.select(ds, **wanted)["point"].values.tolist() == numbers


def test_an_error_that_fell_to_rounding_is_not_analysed(results):
    with learnsweep.open(results("noise-free")) as ds:
        learned = learnsweep.select(ds, eta=1)
        (found,) = learnsweep.self_averaging(learned)
        assert (found.verdict, found.exponent) == ("self-averaging", None)
        assert learnsweep.extrapolate(learned) == learnsweep.power_laws(learned) == []
        best = learnsweep.best_rates(ds)[0]
        assert (best.tied_rates, best.interpolated) == ([0.9, 1], None)
        (small,) = learnsweep.self_averaging(learned, alpha=18)
        assert all(size.mean < 1e-7 and size.fluctuates for size in small.sizes)
        assert "rounding" not in small.reason


def test_only_blow_ups_count_as_running_away(results):
    with learnsweep.open(results("unstable")) as ds:
        found = learnsweep.self_averaging(ds, "q")
        best = learnsweep.best_rates(ds)[0]
    assert {f.keys["eta"] for f in found if any(size.ran_away for size in f.sizes)} == {2.5}
    assert (best.eta, best.diverged_rates) == (0.1, [2.5, 5])
