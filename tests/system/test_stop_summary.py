"""What `summary` and `precision` make of runs that stop on a condition."""

import csv
import math

import h5py
import numpy as np
import pytest

HEBB = """
replicas: 200
alpha: [0, 0.5, 1, 8]
sweep:
  - {task: perceptron, learner: hebb, N: [100, 400], batch: [1, sqrt(N)], until: cosine > 0.6}
  - {task: perceptron, learner: hebb, N: 50, until: cosine > 0.42, alpha_max: 1}
  - {task: perceptron, learner: hebb, N: 50, until: cosine > 2}
  - {task: perceptron, learner: hebb, N: 50}
"""


def summary_of(learnsweep, text):
    """The rows of each point, and the datasets."""
    learnsweep("run", learnsweep.write("s.yaml", text), "--overwrite", "--no-theory")
    rows = list(csv.DictReader(learnsweep("summary", "s.h5").stdout.splitlines()))
    with h5py.File(learnsweep.folder / "s.h5") as file:
        data = {name: file[name][:] for name in ("alpha_stop", "eg", "replicas", "alpha")}
    times = len(data["alpha"])
    return [rows[at : at + times] for at in range(0, len(rows), times)], data


def stop_columns(rows):
    prefix = "alpha_stop_"
    return {k.removeprefix(prefix): float(v or "nan") for k, v in rows[0].items() if prefix in k}


@pytest.fixture(scope="module")
def hebb(module_learnsweep):
    return summary_of(module_learnsweep, HEBB)


def test_runs_that_all_stop_have_their_plain_statistics(hebb):
    points, data = hebb
    stops, found = data["alpha_stop"][0], stop_columns(points[0])
    assert (found["n"], found["censored"]) == (200, 0)
    assert found["mean"] == found["restricted_mean"] == pytest.approx(stops.mean())
    assert found["sem"] == pytest.approx(stops.std(ddof=1) / math.sqrt(200))
    quartiles = np.quantile(stops, [0.25, 0.5, 0.75], method="averaged_inverted_cdf")
    assert [found["q25"], found["median"], found["q75"]] == pytest.approx(quartiles)


def test_runs_that_never_stop_are_censored(hebb):
    points, data = hebb
    stops, found = data["alpha_stop"][4], stop_columns(points[4])
    assert 100 < found["n"] == np.isfinite(stops).sum() < 200
    assert found["censored"] == 200 - found["n"]
    assert math.isnan(found["mean"])
    assert found["restricted_mean"] == pytest.approx(np.nan_to_num(stops, nan=1).mean())
    assert found["median"] == pytest.approx(np.median(np.nan_to_num(stops, nan=np.inf)))
    never = stop_columns(points[5])
    assert (never["n"], never["censored"], never["restricted_mean"]) == (0, 200, 8)
    assert math.isnan(never["q25"])
    assert all(map(math.isnan, stop_columns(points[6]).values()))


def test_a_mean_over_the_remaining_runs_is_marked(hebb):
    points, data = hebb
    for point in (0, 3, 5, 6):
        for row in points[point]:
            assert int(row["n_stopped"]) == (data["alpha_stop"][point] <= float(row["alpha"])).sum()
            assert row["mean_over"] == ("all" if row["eg_n"] == "200" else "remaining")
    assert {row["mean_over"] for row in points[0]} == {"all", "remaining"}


def test_growth_is_taken_between_sizes_with_the_same_formulas(hebb):
    columns = [stop_columns(rows) for rows in hebb[0][:4]]
    for small, large in ((columns[0], columns[2]), (columns[1], columns[3])):
        assert math.isnan(small["slope"])
        assert large["slope"] == pytest.approx((large["median"] - small["median"]) / math.log(4))
        ratio = large["median"] / small["median"]
        assert large["exponent"] == pytest.approx(math.log(ratio) / math.log(4))


def test_the_error_of_the_median_is_its_scatter(learnsweep):
    grid = (
        "{task: perceptron, learner: hebb, N: {from: 100, to: 199, step: 1}, until: cosine > 0.7}"
    )
    points, _ = summary_of(learnsweep, f"replicas: 64\nalpha: [0, 20]\nsweep: {grid}")
    # Neighbouring sizes have almost the same median, and independent runs.
    scores = [c["slope"] / c["slope_error"] for c in map(stop_columns, points[1:])]
    assert np.std(scores) == pytest.approx(1, abs=0.3)


def test_precision_is_that_of_the_stopping_time(learnsweep):
    grid = "{task: perceptron, learner: hebb, N: [20, 200], until: cosine > 0.6}"
    text = f"replicas: 16\nprecision: 0.02\nalpha: [0, 20]\nsweep: {grid}"
    _, data = summary_of(learnsweep, text)
    assert data["replicas"][0] > data["replicas"][1] > 16
    for stops, replicas in zip(data["alpha_stop"], data["replicas"], strict=True):
        for count in (replicas // 2, replicas):
            error = stops[:count].std(ddof=1) / math.sqrt(count) / stops[:count].mean()
            assert (error <= 0.02) == (count == replicas)
    learnsweep("run", "s.yaml", "-o", "ranks.h5", ranks=3)
    with h5py.File(learnsweep.folder / "ranks.h5") as file:
        assert file["alpha_stop"][:].tobytes() == data["alpha_stop"].tobytes()
