"""The analyses of networks respect their symmetries, and assume no others."""

import json

import numpy as np
import pytest

import learnsweep
from learnsweep import plot, select
from learnsweep.plot.style import literal
from learnsweep.report.cli import main
from learnsweep.scales import ran_away

SWEEP = """
replicas: 32
alpha: {from: 0, to: 300, points: 151}
sweep:
  - {task: formula, target: b^2, learner: network, K: 1, activation: u^2, constraint: spherical,
     N: [25, 100, 400], start: random, eta: 0.05, alpha_max: 100}
  - {task: committee, learner: network, K: [2, 4], eta_output: 1, output_weights: z, N: 30,
     teacher_lengths: unit, replicas: 12}
  - {task: committee, learner: network, teacher_weights: 3 - 2*unit, N: 20, replicas: 8}
  - {task: committee, learner: sgd, teacher_overlap: 0.6, activation: relu, schedule: 0.5, N: 20,
     batch: 2, replicas: 8}
  - {task: formula, target: abs(b), learner: network, K: [1, 2], activation: relu, N: 50,
     eta: 0.5, start: random}
  - {task: formula, target: ["if(alpha < 150, tanh(b1), tanh(b2))", b1*b2, sqrt(b1^2 + b2^2)],
     learner: network, activation: relu, N: 10, eta: 0.1, replicas: 2}
  - {task: linear, learner: hebb, momentum: 0.9, N: 20, replicas: 2}
"""


def run(program, name, sweep):
    program("run", program.write(f"{name}.yaml", sweep), "--quiet", "--no-theory")
    return program.folder / f"{name}.h5"


@pytest.fixture(scope="module")
def path(program):
    return run(program, "networks", SWEEP)


@pytest.fixture(scope="module")
def ds(path):
    with learnsweep.open(path) as opened:
        yield opened


def end(sorted_ds):
    """The done runs at their last time."""
    done = sorted_ds.isel(replica=(sorted_ds["status"] == 1).values)
    return done.isel(alpha=np.flatnonzero(np.isfinite(done["R"][0, :, 0, 0]))[-1])


def all_escaped(point):
    return not np.isinf(learnsweep.escape_times(point)).any()


def test_phase_retrieval_has_learnt_at_either_sign(ds):
    family = select(ds, target="b^2")
    point = select(family, N=100)
    assert 8 < (point["R"].sel(alpha=100)[0, :, 0, 0] < -0.99).sum() < 24
    np.testing.assert_allclose(end(learnsweep.sorted_overlaps(point))["R"], 1, atol=1e-3)
    (escape,) = learnsweep.escape_scaling(family)
    assert [size.escaped for size in escape.sizes] == [32] * 3
    assert escape.slope.value > 0
    (length,) = learnsweep.self_averaging(family, "q")
    assert length.reason == "It is the same in every run, to rounding."


def test_an_odd_unit_changes_sign_together_with_its_output_weight(ds):
    point = select(ds, output_weights="z", K=2)
    aligned = learnsweep.sorted_overlaps(point)
    np.testing.assert_allclose(end(aligned)["R"].median("replica"), np.diag([1, 4]), atol=0.2)
    np.testing.assert_allclose(end(aligned)["v"].median("replica"), 1, atol=0.1)
    raw = point.isel(point=0, unit=[0, 1], unit_2=[0, 1])
    assert (raw["v"].isel(alpha=-1) < 0).any()
    for product in (
        lambda d: np.einsum("...k,...km->...m", d["v"], d["R"]),
        lambda d: np.einsum("...k,...kl,...l->...", d["v"], d["Q"], d["v"]),
    ):
        np.testing.assert_allclose(product(aligned), product(raw), atol=1e-12)
    assert all_escaped(select(ds, output_weights="z", K=4))


def test_a_negative_teacher_is_learnt_at_minus_b_and_the_sign_stays(ds):
    point = select(ds, teacher_weights="3-2*unit")
    aligned = learnsweep.sorted_overlaps(point)
    np.testing.assert_allclose(end(aligned)["R"], [np.diag([1, -1])] * 8, atol=0.01)
    assert not aligned.attrs["signs_aligned"]
    assert all_escaped(point)


def test_an_even_teacher_changes_sign_where_the_student_cannot(ds):
    pair = select(ds, target="abs(b)", K=2)
    np.testing.assert_allclose(end(learnsweep.sorted_overlaps(pair))["R"], [[[1], [-1]]] * 32, 1e-3)
    assert (end(learnsweep.sorted_overlaps(select(ds, target="abs(b)", K=1)))["R"] > 0.9).all()
    assert learnsweep.splits(pair) == []  # its errors are rounding, of about 1e-16


def test_students_of_similar_teachers_escape(ds):
    assert all_escaped(select(ds, teacher_overlap=0.6))


@pytest.mark.parametrize(
    ("activation", "learnt"),
    [("relu", False), ("erf", False), ("u^2 + 1e-3*u", False), ("cosh(u)", True)],
)
def test_minus_b_counts_only_for_an_even_unit(program, activation, learnt):
    grid = {"task": "committee", "learner": "network", "N": 10, "K": 1, "M": 1, "eta": 0}
    grid |= {"activation": activation, "start": {"Q": [[1]], "R": [[-1]]}}
    sweep = json.dumps({"replicas": 1, "alpha": [0, 1], "sweep": grid})
    with learnsweep.open(run(program, f"opposite-{activation[:3]}", sweep)) as point:
        assert (learnsweep.sorted_overlaps(point)["R"] > 0).all() == learnt
        (found,) = learnsweep.escape_scaling(point)
    assert bool(found.sizes[0].escaped) == learnt


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("if(alpha < 150, tanh(b1), tanh(b2))", "changes with time"),
        ("b1*b2", "following one teacher"),
        ("sqrt(b1^2 + b2^2)", "rotating"),
    ],
)
def test_no_escape_is_claimed_where_units_need_not_specialise(ds, target, reason):
    point = select(ds, target=target)
    with pytest.raises(learnsweep.InputError, match=reason):
        learnsweep.escape_times(point)
    assert learnsweep.escape_scaling(point) == []
    assert bool(learnsweep.power_laws(point)) == ("alpha" not in target)
    assert learnsweep.power_laws(point, window=(10, 140))


def test_formulas_that_are_numbers_are_selected_as_numbers(ds):
    assert select(ds, schedule=0.50, output_weights=1.0, teacher_lengths="1e0").sizes["point"] == 1
    with pytest.raises(learnsweep.InputError, match=r"its values are: 0\.5, 1"):
        select(ds, schedule=0.25)


def test_momentum_is_no_runaway(ds):
    (point,) = learnsweep.points(select(ds, momentum=0.9))
    assert not ran_away(point, "eg", 30)


def test_the_figures_show_unlike_teachers_apart(ds):
    point = select(ds, output_weights="z", K=4)
    texts = [text.get_text() for text in plot.overlaps(point).get_legend().get_texts()]
    assert {"$R_{11}$", "$R_{22}$", "(signs aligned)"} <= set(texts)
    with pytest.raises(learnsweep.InputError, match="did not record v"):
        plot.output_weights(select(ds, target="b1*b2"))
    assert literal("teacher_lengths = sqrt(unit)").split() == ["teacher_lengths", "=", "sqrt(unit)"]


def test_the_report_serves_networks_beside_one_field(path, tmp_path):
    assert main([str(path), "-o", str(tmp_path)]) == 0
    findings = json.loads((tmp_path / "findings.json").read_text())
    assert {"overlaps.png", "output-weights.png", "escape.png"} <= set(findings["figures"])
