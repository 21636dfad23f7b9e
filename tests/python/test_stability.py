"""Fixed points, their growth and critical values, against laws that are known in closed form."""

import html
import json
import math
from pathlib import Path

import numpy as np
import pytest
from reproduction import plateau
from scipy import optimize

import learnsweep
from learnsweep import plot
from learnsweep.report.cli import main

pytest_plugins = ["python.driving"]
pytestmark = pytest.mark.usefixtures("shell")

SWEEPS = Path(__file__).resolve().parents[2] / "jobs" / "sweeps"
LINEAR = {"task": "linear", "learner": "sgd", "eta": 0.5}
COMMITTEE = {"task": "committee", "learner": "sgd", "eta": 1.5}
UNIT = {"task": "committee", "learner": "network", "K": 1, "M": 1}
RETRIEVAL = {"task": "formula", "target": "b^2", "learner": "network", "K": 1, "activation": "u^2"}
RETRIEVAL |= {"constraint": "spherical", "eta": 0.05}


def rows(grid, critical=None, **keys):
    sweep = {"alpha": [0, 1], "sweep": {"N": 10_000} | grid | keys}
    return learnsweep.stability(sweep, critical, quiet=True)


def only(grid, critical=None, **keys):
    (row,) = rows(grid, critical, **keys).itertuples()
    return row


def test_the_critical_rates_of_perfect_learning():
    found = learnsweep.stability(SWEEPS / "later-critical-rates.yaml", "eta", quiet=True)
    assert list(found.columns[-5:]) == ["alpha", "eg", "growth", "critical", "note"]
    perfect = found[found["growth"] < 0]
    committee = optimize.brentq(plateau.growth_when_perfect, 2, 3)
    assert committee == pytest.approx(2.3068, abs=5e-5)
    laws = [2, math.pi * math.sqrt(5 / 3), committee, 1 / 6]
    np.testing.assert_allclose(perfect["critical"], laws, atol=1e-6)
    np.testing.assert_allclose(perfect["eg"], 0, atol=1e-12)


@pytest.mark.parametrize("start", [{}, {"q0": 0.16}, {"start": "exact", "r0": [0, 1e-6]}])
def test_a_committee_visits_its_plateau_and_then_learns(start):
    found = rows(COMMITTEE | start)
    expected = [plateau.eigenvalues(1.5)[0], plateau.growth_when_perfect(1.5)]
    np.testing.assert_allclose(found["growth"], expected * (len(found) // 2), atol=1e-7)
    assert (found["alpha"].values[::2] < found["alpha"].values[1::2]).all()
    assert found["note"].str.startswith("Symmetry holds").sum() == 1


def test_a_constraint_adds_no_rate():
    search, perfect = rows(RETRIEVAL, "eta").itertuples()
    rate = 4 * 0.05 * (1 - 6 * 0.05)
    assert [search.growth, perfect.growth] == pytest.approx([rate, -2 * rate], abs=1e-7)
    assert (search.eg, search.critical) == pytest.approx((2, 1 / 6), abs=1e-6)
    # With noise, the point moves over the sphere, and meets that at r = 0.
    _, noisy = rows(RETRIEVAL, "noise", noise=1).itertuples()
    assert noisy.eg == pytest.approx(0.05 / (1 - 6 * 0.05), abs=1e-7)
    assert noisy.critical == pytest.approx(math.sqrt(2 * (1 - 6 * 0.05) / 0.05), abs=1e-4)


def test_a_point_that_runs_off_to_infinity_and_one_at_its_critical_value():
    noisy = only(LINEAR, "eta", noise=0.5)
    assert (noisy.eg, noisy.growth) == pytest.approx((0.5 * 0.25 / 3, -0.5), abs=1e-8)
    assert noisy.critical == pytest.approx(2, abs=1e-6)
    assert "ends" in noisy.note
    edge = only(LINEAR, "eta", eta=2)
    assert (edge.growth, edge.critical) == (0, 2)


@pytest.mark.parametrize("batch", [10, 5000])
def test_a_map_grows_by_the_logarithm_of_its_factor(batch):
    h, eta = batch / 10_000, 0.5
    row = only(LINEAR, "eta", batch=batch)
    factors = 1 - h * eta, (1 - h * eta) ** 2 + h * eta**2
    assert row.growth == pytest.approx(math.log(max(factors)) / h, rel=1e-6)
    assert row.critical == pytest.approx(2 / (1 + h), rel=1e-6)


def test_any_numeric_key_can_be_critical():
    assert only(LINEAR, "gamma", eta="gamma^2/4", gamma=1).critical == pytest.approx(8**0.5)
    assert only(LINEAR, "eta", eta="gamma/4", gamma=1).critical == pytest.approx(2)
    typed = {"learner": "formula", "rule": "gain*(y - h)", "gain": 1}
    assert only(LINEAR | typed, "gain").critical == pytest.approx(4, rel=1e-5)
    assert only(LINEAR, "batch", eta=0.7).critical == math.ceil(10_000 * (2 / 0.7 - 1))
    assert only(LINEAR, "momentum").critical == pytest.approx(0.75, abs=1e-3)


def test_continuous_symmetries_are_left_out():
    grid = UNIT | {"activation": "relu", "eta": 0.5, "eta_output": 0.5, "start": "exact", "r0": 0.5}
    row = only(grid)
    assert row.note == ""
    sweep = {"alpha": [40, 50], "sweep": grid | {"N": 10**6}}
    early, late = learnsweep.theory(sweep, quiet=True)["theory_eg"].values[0]
    # The error is linear in S, and quadratic in the other coordinates.
    assert math.log(late / early) / 10 == pytest.approx(row.growth, rel=0.01)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"task": "perceptron", "learner": "hebb"}, "q grows for ever"),
        (LINEAR | {"eta": 3}, "q grows for ever"),
        # Noise makes a relu unit trade its output weight for its length, ever more slowly.
        (UNIT | {"activation": "relu", "eta_output": 0.5, "eta": 0.5, "noise": 0.5}, "for ever"),
        (LINEAR | {"eta_decay": 1, "eta_time": 1e9}, "depends on time"),
        (LINEAR | {"schedule": "if(alpha > 700 and alpha < 701, 0, 1)"}, "depends on time"),
        (LINEAR | {"averaging": "1/t"}, "depends on time"),
        (LINEAR | {"optimiser": "adam"}, "No flow: the optimiser is not linear"),
        (UNIT | {"output_weights": "z"}, "No flow: the output weights start at random"),
    ],
)
def test_a_point_without_a_fixed_point_says_why(keys, reason):
    row = only(keys, "N")
    assert np.isnan([row.alpha, row.eg, row.growth, row.critical]).all()
    assert reason in row.note


@pytest.mark.parametrize("task", [{"task": "linear", "noise": 0.5}, {"task": "perceptron"}])
def test_a_power_law_has_no_growth(task):
    row = only(task, learner="bayes-scalar")
    assert (row.eg, row.growth) == (0, 0)


def test_a_short_memory_does_not_hide_the_slow_rates():
    row = only(LINEAR, "eta", eta=0.05, momentum=0.9, N=10**9)
    assert (row.growth, row.critical) == pytest.approx((-0.5, 0.2), rel=1e-6)


def test_a_specialised_point_ends_where_it_meets_the_plateau():
    on_plateau, specialised = rows(COMMITTEE, "weight_decay")["critical"]
    assert specialised == pytest.approx(on_plateau, rel=1e-5)


def test_a_symmetric_start_that_diverges_is_pushed():
    row = only(COMMITTEE, eta=3.7)
    assert row.growth == pytest.approx(only(COMMITTEE, eta=3.7, start="exact", r0=0.9).growth)
    assert "follows a push" in row.note


def test_no_crossing_and_bad_keys():
    row = only(LINEAR, "noise", noise=0.1)
    assert math.isnan(row.critical)
    assert row.note.startswith("No crossing from noise = 0 to 1e+04")
    for key, message in (("etta", "eta"), ("task", "not a number"), ("signal", "no point")):
        with pytest.raises(learnsweep.InputError, match=message):
            rows(LINEAR, key)


def test_the_phase_diagram_has_no_holes():
    found = learnsweep.stability(SWEEPS / "later-phase-diagram.yaml", progress=True)
    assert np.isfinite(found[["alpha", "eg", "growth"]]).all(axis=None)
    (mesh,) = plot.map(found, "eta", "weight_decay", "growth").collections
    cells = mesh.get_array().reshape(20, 20)
    assert not np.ma.is_masked(cells)
    assert cells[0, 9] == pytest.approx(plateau.eigenvalues(1.5)[0], abs=1e-7)
    assert cells.min() < 0 == mesh.norm.vcenter


@pytest.mark.slow
def test_the_report_predicts_the_slope_of_the_escape(shell):
    grid = COMMITTEE | {"N": [100, 400, 1600], "eta": "2*half", "half": 0.75, "q0": 0.16}
    grids = [grid, grid | {"start": "exact", "r0": 0.2}]
    sweep = {"replicas": 32, "alpha": np.linspace(0, 120, 61), "sweep": grids}
    learnsweep.run(sweep, "escape.h5", quiet=True).close()
    assert main(["escape.h5", "-o", "report", "--quiet"]) == 0
    by_chance, led = json.loads((shell.folder / "report/findings.json").read_text())["escape"]
    assert by_chance["theory_slope"] == pytest.approx(1 / (2 * plateau.eigenvalues(1.5)[0]))
    assert led["theory_slope"] is None
    page = html.unescape((shell.folder / "report/index.html").read_text())
    assert f"{by_chance['theory_slope']:.4g}" in page
    assert led["theory_note"] in page


@pytest.mark.parametrize("size", [100, 1000, 200_000])
def test_a_spectrum_is_judged_alike_at_any_size(size):
    row = only(LINEAR, spectrum="1 + 3*(j > N/2)", N=size)
    assert row.alpha == pytest.approx(21.3, rel=0.1)
    assert row.growth == pytest.approx(-0.2, rel=0.01)


@pytest.mark.parametrize("key", ["K", "teacher_overlap"])
def test_a_key_that_cannot_be_varied_is_refused(key):
    with pytest.raises(learnsweep.InputError, match=key):
        rows(COMMITTEE, key, teacher_overlap=[[1, 0.3], [0.3, 1]])


@pytest.mark.slow
def test_a_common_shift_of_the_biases_is_no_deviation():
    row = only({"task": "argmax", "learner": "sgd", "weight_decay": 0.1, "eta_bias": 1})
    assert row.growth == pytest.approx(-0.1, rel=0.05)
