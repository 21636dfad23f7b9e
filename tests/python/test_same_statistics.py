"""`summary` and the package give the same numbers, and withhold the same ones."""

import io

import numpy as np
import pandas as pd
import pytest

import learnsweep

SWEEP = """
alpha: {from: 0, to: 30, points: 16}
sweep:
  - {task: linear, learner: sgd, N: [4, 10, 50], eta: [0.5, 1.2, 1.7, 9], noise: [0, 0.3],
     replicas: 40}
  - {task: linear, learner: sgd, N: 20, eta: [1, 1.5], replicas: 700}
  - {task: committee, learner: sgd, N: 10, replicas: 9}
  - {task: perceptron, learner: perceptron, N: [10, 30], until: [eg < 0.2, eg < 0.08], replicas: 51}
  - {task: perceptron, learner: perceptron, N: 20, until: eg < 0.2, replicas: 6}
"""


@pytest.fixture(scope="module")
def both(program):
    program("run", program.write("same.yaml", SWEEP), "--quiet", "--no-theory")
    printed = program("summary", "same.h5")
    with learnsweep.open(program.folder / "same.h5") as ds:
        yield pd.read_csv(io.StringIO(printed.stdout)), printed.stderr, ds


@pytest.mark.parametrize("observable", ["eg", "q", "r"])
def test_moments(both, observable):
    table, _, ds = both
    found = learnsweep.ensemble(ds, observable)
    assert 20 < found["heavy_tail"].sum() < found["sem"].notnull().sum()
    assert (found["mean"].isnull() & (found["n"] > 0)).sum() > 20
    # A spread of a few roundings depends on how the sums are taken.
    is_resolved = ~(found["var"] < (1e-10 * found["mean"]) ** 2).values.ravel()
    for name in ("n", "mean", "sem", "var", "median"):
        printed, computed = table[f"{observable}_{name}"], found[name].values.ravel()
        np.testing.assert_allclose(printed[is_resolved], computed[is_resolved], rtol=1e-6)


def test_summary_says_why_fields_are_empty(both):
    assert "no fair sample" in both[1]
    assert "a few runs carry the mean" in both[1]


def test_stopping_times(both):
    table, _, ds = both
    every = learnsweep.stop_times(ds)
    assert {found.mean is None for found in every} == {True, False}
    for found in every:
        row = table.iloc[found.point * ds.sizes["alpha"]]
        for name, error in (("median", "median_error"), ("mean", "sem")):
            if estimate := getattr(found, name):
                printed = row[[f"alpha_stop_{name}", f"alpha_stop_{error}"]].astype(float)
                np.testing.assert_allclose(printed, [estimate.value, estimate.error], rtol=1e-9)
            else:
                assert np.isnan(row[f"alpha_stop_{error}"])


def test_findings_print_on_a_line(both):
    *_, ds = both
    (found,) = learnsweep.stop_times(learnsweep.select(ds, N=20, until="eg < 0.2"))
    for finding in (found, *learnsweep.self_averaging(ds), *learnsweep.stop_scaling(ds)):
        assert len(repr(finding)) < 500
        assert "nan" not in repr(finding)
    assert f"median={found.median}" in repr(found)
