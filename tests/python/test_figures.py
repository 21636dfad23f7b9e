"""What the figures draw, and the choices that they leave to the user."""

import matplotlib.image
import numpy as np
import pytest
from matplotlib.figure import Figure

import learnsweep
from learnsweep import plot
from learnsweep.plot import style
from learnsweep.report.panels import MOST_SERIES, spread

from .synthetic import dataset
from .test_report import kinds, report


@pytest.fixture
def ax():
    return Figure(style.PANEL_INCHES, layout="constrained").add_subplot()


def drawn(ax, theory):
    lines = [line for line in ax.lines if len(line.get_xdata())]
    return [line for line in lines if (line.get_gid() == style.THEORY) == theory]


def over_rates(rates, status=None):
    rates = np.array(rates, float)
    eg = rates[:, None, None] + np.array([-0.01, 0.01])[:, None]
    table = [{"N": 10, "eta": eta} for eta in rates]
    return dataset(table, [1], status, eg=eg, theory_eg=rates[:, None])


def test_a_measure_against_an_own_key_shows_the_ensemble(results, ax):
    with learnsweep.open(results("formulas")) as ds:
        chosen = learnsweep.select(ds, N=400, kappa=0.5)
        plot.against(chosen, "gamma", "margin", 2, ax)
        stats = learnsweep.ensemble(chosen, "margin").sel(alpha=2)
    (means,), (theory,) = drawn(ax, False), drawn(ax, True)
    np.testing.assert_allclose(means.get_xydata().T, [stats["gamma"], stats["mean"]])
    np.testing.assert_allclose(theory.get_ydata(), stats["theory"])
    assert ax.get_xlabel() == "$γ$"


def test_the_theory_is_joined_only_between_enough_stable_values(ax):
    (few,) = drawn(plot.against(over_rates([1, 2, 3]), "eta", ax=ax), True)
    assert few.get_linestyle() == "None"
    ax.clear()
    status = np.ones((6, 2))
    status[-1, 0] = learnsweep.Status.DIVERGED
    apart, curve = drawn(plot.against(over_rates(range(1, 7), status), "eta", ax=ax), True)
    assert apart.get_xdata().tolist() == [6]
    x, y = curve.get_data()
    assert x.size > 100
    assert x[np.isfinite(y)].max() == pytest.approx(5)


@pytest.mark.parametrize("rates", [[0.2, 1, 8], [0.3, 0.4, 0.7], [0.01, 0.1, 0.5]])
def test_the_labels_of_a_short_logarithmic_axis_stand_apart(ax, rates):
    plot.against(over_rates(rates), "eta", ax=ax, xscale="log").figure.draw_without_rendering()
    low, high = ax.get_xlim()
    labels = [t for t in ax.get_xticklabels(which="both") if low <= t.get_position()[0] <= high]
    boxes = [label.get_window_extent() for label in labels if label.get_text()]
    assert len(boxes) > 1
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_mean_of_one_survivor_is_faint(ax):
    eg, status = np.ones((1, 64, 3)), np.full((1, 64), learnsweep.Status.DIVERGED)
    eg[0, 1:, 2], status[0, 0] = np.nan, learnsweep.Status.DONE
    plot.learning_curves(dataset([{"N": 10}], [1, 2, 3], status, eg=eg), ax=ax)
    opacity = {
        x: line.get_alpha() or 1
        for line in drawn(ax, False)
        for x, y in line.get_xydata()
        if np.isfinite(y)
    }
    assert opacity == {1: 1, 2: 1, 3: style.FAINTEST}
    assert "only 1 of 64 runs" in " ".join(ax.get_legend().get_texts()[0].get_text().split())


def test_a_plunge_does_not_hide_the_plateau(ax):
    alpha = np.linspace(0, 100, 51)
    eg = np.ones((1, 4, 1)) * 0.03 / (1 + np.exp(alpha - 35))
    low, high = plot.learning_curves(dataset([{"N": 10}], alpha, eg=eg), ax=ax).get_ylim()
    assert 1e-9 < low < 0.03 < high


def test_thinning_keeps_the_best_rate():
    for best in range(30):
        kept = spread(range(30), MOST_SERIES, best.__eq__)
        assert best in kept
        assert len(set(kept)) == MOST_SERIES


def test_differences_are_paired(ax):
    luck = np.random.default_rng(1).random((20, 2))
    table = [{"task": "perceptron", "learner": name, "N": 10} for name in ("hebb", "adatron")]
    plot.differences(dataset(table, [1, 2], eg=[luck + 0.01, luck]), ax=ax)
    (bars,) = ax.collections
    np.testing.assert_allclose(np.array(bars.get_segments())[..., 1], 0.01)


def test_the_options_of_the_report_choose_the_figure(results, tmp_path):
    options = "--select N=400 --select kappa=0.5 --observable margin --against gamma --size 3 2"
    findings, _ = report(results("formulas"), tmp_path, *options.split())
    assert [point["keys"]["gamma"] for point in findings["points"]] == [0.2, 1, 8]
    assert "against-gamma" in kinds(findings)
    height, width, _ = matplotlib.image.imread(tmp_path / "against-gamma.png").shape
    assert (width, height) == (900, 600)


def test_a_home_folder_is_expanded_and_no_caption_claims_a_missing_theory(
    results, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    options = ["--output=~/report", "--select", "K=3"]
    _, page = report(results("committee"), tmp_path / "report", *options)
    assert not (tmp_path / "~").exists()
    captions = [attributes["alt"] for tag, attributes in page.tags if tag == "img"]
    assert captions
    assert not any("theory" in caption for caption in captions)
