"""The analyses and figures serve several classes, biases and wide students."""

import json
import time

import numpy as np
import pytest
from scipy import special
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import learnsweep
from learnsweep import plot, select
from learnsweep.data.cli import main as convert
from learnsweep.joining.matching import match_points
from learnsweep.report.cli import main
from learnsweep.scales import ran_away

pytest_plugins = ["python.driving"]

COMMITTEE = {"task": "committee", "learner": "network", "N": 10}
CLUSTERS = {"task": "mixture", "centres": "orthogonal", "M": 3, "signal": 3, "N": 12}
WIDE = COMMITTEE | {"K": 1000, "activation": "relu", "output_weights": "2/K", "eta": 100, "N": 6}
GRIDS = [
    CLUSTERS | {"learner": "sgd", "eta_bias": 1},
    CLUSTERS | {"learner": "network", "K": 5, "eta_output": 1, "eta_bias": 1},
    COMMITTEE | {"K": 3, "eta_output": 1, "output_weights": "z", "eta_bias": 1},
    COMMITTEE | {"K": 4, "output_weights": "z", "student_bias": 0.5},
    WIDE,
]


def run(program, name, grids, **settings):
    sweep = {"replicas": 4, "alpha": [0, 5, 40], "sweep": grids} | settings
    program("run", program.write(f"{name}.yaml", json.dumps(sweep)), "--quiet", "--no-theory")
    return program.folder / f"{name}.h5"


@pytest.fixture(scope="module")
def path(program):
    return run(program, "classes", GRIDS)


@pytest.fixture(scope="module")
def ds(path):
    with learnsweep.open(path) as opened:
        yield opened


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def curve(ax, label):
    (line,) = (line for line in ax.lines if line.get_label() == label)
    return line.get_ydata()


def test_compute_counts_every_weight(ds):
    counts = [3 * 12 + 3, 5 * 12 + 5 * 3 + 5, 3 * 10 + 3 + 3, 4 * 10 + 4 + 4, 1000 * 6 + 1000]
    for place, weights in enumerate(counts):
        point = ds.isel(point=[place])
        ax = plot.learning_curves(point, x="compute", xscale="linear")
        (line,) = (line for line in ax.lines if line.get_label() == "simulation")
        np.testing.assert_array_equal(line.get_xdata(), weights * point["step"][0])


def test_the_curves_of_classes_show_the_error_of_guessing(ds):
    ax = plot.learning_curves(select(ds, task="mixture"))
    assert curve(ax, "guessing") == pytest.approx([2 / 3] * 2)
    assert "guessing" not in legend(plot.learning_curves(ds))
    assert "guessing" not in legend(plot.learning_curves(select(ds, task="mixture"), "q"))


def test_the_vector_of_a_class_keeps_its_place(ds):
    point = select(ds, learner="sgd")
    found = learnsweep.sorted_overlaps(point)
    np.testing.assert_array_equal(found["R"], point["R"][0, :, :, :3])
    np.testing.assert_array_equal(found["biases"], point["biases"][0, :, :, :3])
    ax = plot.overlaps(point)
    assert curve(ax, "diagonal")[-1] > 0 > curve(ax, "off the diagonal")[-1]


def outputs(units, teachers):
    """Of erf units, for some inputs among the teachers."""
    fields = units["R"].values[..., :teachers] @ np.random.default_rng(0).normal(size=(teachers, 7))
    activity = special.erf((fields + units["biases"].values[..., None]) / np.sqrt(2))
    weights = units["v_class"].values if teachers == 3 else units["v"].values[..., None]
    return np.einsum("...kc,...ki->...ci", weights, activity)


@pytest.mark.parametrize(("units", "teachers", "turns"), [(5, 3, 1), (3, 2, 1), (4, 2, 0)])
def test_sorting_keeps_the_function_and_turns_no_fixed_bias(ds, units, teachers, turns):
    point = select(ds, K=units)
    found, raw = learnsweep.sorted_overlaps(point), point.isel(point=0, unit=slice(units))
    assert found.attrs["signs_aligned"] == turns
    assert not np.array_equal(found["R"], raw["R"][..., :teachers])
    np.testing.assert_allclose(outputs(found, teachers), outputs(raw, teachers), atol=1e-12)
    if turns:
        assert (np.diagonal(found["R"][:, -1], axis1=1, axis2=2) > 0).all()
    else:
        assert (found["biases"] == 0.5).all()


def test_a_matched_unit_speaks_for_its_class(ds):
    ax = plot.output_weights(select(ds, K=5))
    assert curve(ax, "diagonal")[-1] > 0 > curve(ax, "off the diagonal")[-1]


def test_aligned_biases_are_the_teachers(program):
    grid = COMMITTEE | {"K": 1, "M": 1, "teacher_bias": 0.7, "eta_bias": 1, "eta_output": 1}
    file = run(program, "biased", grid | {"output_weights": "z"}, replicas=16, alpha=[0, 1000])
    with learnsweep.open(file) as point:
        assert (point["biases"].isel(alpha=-1) < -0.6).any()
        assert curve(plot.biases(point), "$θ_{1}$")[-1] == pytest.approx(0.7, abs=1e-3)


def test_a_wide_network_is_sorted_and_drawn_without_q(ds):
    point = select(ds, K=1000)
    found, raw = learnsweep.sorted_overlaps(point), point["R"].values[0, :, -1, :, :2]
    assert "Q" not in found
    np.testing.assert_array_equal(np.diagonal(found["R"][:, -1], axis1=1, axis2=2), raw.max(axis=1))
    ax, spare = plot.overlaps(point), found["R"].values[:, -1, 2:]
    nearest = np.take_along_axis(spare, np.abs(spare).argmax(axis=-1)[..., None], axis=-1)
    assert curve(ax, "spare units,\nnearest teacher")[-1] == pytest.approx(nearest.mean())
    assert len(legend(ax)) == 5


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"learner": "sgd"}, "no hidden units"),
        ({"K": 5}, "stand for classes"),
        ({"K": 1000}, r"record: \[Q\]"),
    ],
)
def test_no_escape_is_claimed_without_a_ground(ds, keys, reason):
    with pytest.raises(learnsweep.InputError, match=reason):
        learnsweep.escape_times(select(ds, **keys))
    assert learnsweep.escape_scaling(select(ds, **keys)) == []


def test_files_join_whichever_has_q(program, path):
    grid, settings = WIDE | {"K": 70, "eta": 7}, {"replicas": 2}
    bare = run(program, "bare", grid, **settings)
    with learnsweep.open(bare) as alone:
        assert "Q" not in alone
        assert learnsweep.sorted_overlaps(alone)["R"].shape == (2, 3, 70, 2)
        with pytest.raises(learnsweep.InputError, match=r"record: \[Q\]"):
            plot.overlaps(alone, "Q")
    full = run(program, "full", grid, record=["Q"], seed=9, **settings)
    with learnsweep.open([bare, full, path]) as joined, learnsweep.open(full) as alone:
        times = learnsweep.escape_times(select(joined, K=70))
        has_q = (joined["seed"] == 9).values
        np.testing.assert_array_equal(times[has_q], learnsweep.escape_times(alone))
        assert np.isnan(times[~has_q]).all()


def test_points_from_before_biases_are_those_without_them(program):
    both = run(program, "both", COMMITTEE | {"eta_bias": [0, 1]})
    with learnsweep.open(both) as new:
        old = new.isel(point=[0]).drop_vars(["student_bias", "teacher_bias", "eta_bias"])
        matches = match_points([old, new])
    assert [match.places for match in matches] == [[(0, 0), (1, 0)], [(1, 1)]]


@pytest.mark.usefixtures("shell")
def test_a_theory_has_the_axes_of_a_results_file():
    grids = [COMMITTEE | {"eta_bias": 1, "N": 1000, "start": "exact"}, WIDE | {"K": 70}]
    theory = learnsweep.theory({"alpha": [0, 1], "sweep": grids})
    assert theory["theory_biases"].dims == ("point", "alpha", "unit")
    assert theory["theory_Q"].shape[2:] == (70, 2)
    assert np.isfinite(theory["theory_biases"][0, :, :2]).all()


@pytest.mark.parametrize("rate", ["eta_output", "eta_bias"])
def test_a_runaway_that_q_does_not_show_is_found(program, rate):
    grid = COMMITTEE | {"activation": "linear", "eta": 0, rate: [1, 15]}
    with learnsweep.open(run(program, rate, grid, alpha=[0, 10])) as rates:
        assert (rates["status"] == 1).all()
        assert [ran_away(point, "eg", 1) for point in learnsweep.points(rates)] == [False, True]


def test_learners_are_ranked_on_one_teacher(program, ds):
    (ranking,) = learnsweep.rankings(select(ds, task="mixture"))
    assert len(ranking.ranks) + len(ranking.unranked) == 2
    grid = COMMITTEE | {"teacher_bias": [0, 1], "teacher_weights": [1, 2], "eta": [0.1, 0.5]}
    with learnsweep.open(run(program, "teachers", grid)) as teachers:
        assert [len(found.ranks) for found in learnsweep.rankings(teachers)] == [2] * 4


@pytest.mark.slow
def test_the_report_serves_all_of_them(path, tmp_path):
    assert main([str(path), "-o", str(tmp_path)]) == 0
    findings = json.loads((tmp_path / "findings.json").read_text())
    assert {"overlaps.png", "output-weights.png", "biases.png"} <= set(findings["figures"])
    assert [point["n"] for point in findings["points"]] == [4] * len(GRIDS)


@pytest.mark.usefixtures("shell")
def test_sgd_with_weight_decay_finds_the_weights_of_multinomial_logistic_regression():
    images, digits = load_digits(return_X_y=True)
    x, decay = images / 16, 0.01
    best = LogisticRegression(C=1 / (decay * len(x)), tol=1e-8, max_iter=10_000).fit(x, digits)
    learnsweep.write_data("digits.h5", x, digits, classes=True)
    grid = {"task": "data", "file": "digits.h5", "test_share": 0, "learner": "sgd", "q0": 0}
    grid |= {"weight_decay": decay, "eta": 8, "eta_bias": 80, "eta_decay": 1, "eta_time": 30}
    sweep = {"replicas": 2, "alpha": [30, 300, 3000], "record": ["weights"], "sweep": grid}
    with learnsweep.run(sweep, "fit.h5") as fit:
        weights, biases = fit["w"].values[0].reshape(2, 3, 10, 64), fit["biases"].values[0]
        errors = fit["eg_train"].values[0, :, -1]
    distance = np.linalg.norm(weights - best.coef_, axis=(2, 3)) / np.linalg.norm(best.coef_)
    assert (distance[:, 1:] < distance[:, :-1] / 3).all()
    assert (distance[:, -1] < 0.01).all()
    np.testing.assert_allclose(biases[:, -1], [best.intercept_] * 2, atol=0.1)
    np.testing.assert_allclose(errors, 1 - best.score(x, digits), atol=0.002)


@pytest.mark.slow
@pytest.mark.usefixtures("shell")
def test_a_network_reads_the_digits_with_an_error_below_three_percent(tmp_path):
    load_digits(as_frame=True).frame.to_csv("digits.csv", index=False)
    assert convert(["digits.csv", "--label", "target", "--classes"]) == 0
    (tmp_path / "ten.yaml").write_text(
        "replicas: 16\nalpha: [10, 100, 1000]\n"
        "sweep: {task: data, file: digits.h5, learner: network, K: 200, activation: relu, eta: 1,\n"
        "        eta_output: 0.1, eta_bias: 1, batch: 32}\n"
    )
    start = time.monotonic()
    with learnsweep.run("ten.yaml") as ten:
        assert time.monotonic() - start < 120
        last = learnsweep.ensemble(ten).isel(point=0, alpha=-1)
        assert last["mean"] + 3 * last["sem"] < 0.03
        assert ten["v_class"].shape[3:] == (200, 10)
        assert "Q" not in ten
