"""What the figures draw, and the choices that they leave to the user."""

import dataclasses

import matplotlib.image
import numpy as np
import pytest
from matplotlib.figure import Figure

import learnsweep
from learnsweep import plot
from learnsweep.keys import labels
from learnsweep.plot import style
from learnsweep.report.panels import MOST_SERIES, spread

from .synthetic import dataset
from .test_report import kinds, legend_text, new_axes, report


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
    (means,), theory = drawn(ax, False), [dash.get_ydata().item() for dash in drawn(ax, True)]
    np.testing.assert_allclose(means.get_xydata().T, [stats["gamma"], stats["mean"]])
    np.testing.assert_allclose(theory, stats["theory"])
    assert ax.get_xlabel() == "$γ$"


def test_the_theory_is_joined_only_between_enough_stable_values(ax):
    few = drawn(plot.against(over_rates([1, 2, 3]), "eta", ax=ax), True)
    assert [dash.get_xdata().tolist() for dash in few] == [[1], [2], [3]]
    ax.clear()
    status = np.ones((6, 2))
    status[-1, 0] = learnsweep.Status.DIVERGED
    curve, apart = drawn(plot.against(over_rates(range(1, 7), status), "eta", ax=ax), True)
    assert apart.get_xdata().tolist() == [6]
    x, y = curve.get_data()
    assert x.size > 100
    assert x[np.isfinite(y)].max() == pytest.approx(5)


@pytest.mark.parametrize("rates", [[0.2, 1, 8], [0.3, 0.4, 0.7], [0.01, 0.1, 0.5]])
def test_the_labels_of_a_short_logarithmic_axis_stand_apart(ax, rates):
    plot.against(over_rates(rates), "eta", ax=ax, xscale="log").figure.draw_without_rendering()
    low, high = ax.get_xlim()
    texts = [t for t in ax.get_xticklabels(which="both") if low <= t.get_position()[0] <= high]
    boxes = [label.get_window_extent() for label in texts if label.get_text()]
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


def grid_of(xs, ys, x="eta", y="kappa", **arrays):
    """The mean of a cell is x + 10 y."""
    table = [{"N": 10, x: a, y: b} for b in ys for a in xs]
    means = np.array([keys[x] + 10 * keys[y] for keys in table])
    return dataset(table, [1], eg=means[:, None, None] + [[-0.01], [0.01]], **arrays)


def cells(ax):
    return ax.collections[0].get_array().filled(np.nan)


def marks(ax):
    return {line.get_label(): line.get_xydata().tolist() for line in ax.lines}


def test_a_map_has_each_mean_at_its_keys(ax):
    status = np.ones((6, 2))
    status[-1, 0] = learnsweep.Status.DIVERGED
    plot.map(grid_of([1, 10, 100], [1, 2], status=status), "eta", "kappa", ax=ax)
    np.testing.assert_allclose(cells(ax), [[11, 20, 110], [21, 30, np.nan]])
    assert marks(ax) == {"runs diverged": [[100, 2]]}
    corners = ax.collections[0].get_coordinates()
    np.testing.assert_allclose(corners[0, :, 0], 10 ** np.arange(-0.5, 3))


def test_a_map_shows_verdicts_and_missing_numbers(results, ax):
    with learnsweep.open(results("formulas")) as ds:
        found = learnsweep.self_averaging(ds)
    found = [
        dataclasses.replace(f, verdict="undecided", exponent=None)
        if (f.keys["gamma"], f.keys["kappa"]) == (8, 0)
        else dataclasses.replace(f, verdict="self-averaging", exponent=f.keys["gamma"])
        for f in found
    ]
    plot.map(found, "gamma", "kappa", "verdict", ax=ax)
    assert cells(ax).tolist() == [[0, 0, 1], [0, 0, 0]]
    assert legend_text(ax) == "self-averaging undecided"
    numbers = plot.map(found, "gamma", "kappa", "exponent", ax=new_axes())
    np.testing.assert_allclose(cells(numbers), [[0.2, 1, np.nan], [0.2, 1, 8]])
    assert legend_text(numbers) == "no value"
    with pytest.raises(learnsweep.InputError, match="one cell"):
        plot.map(found + found, "gamma", "kappa", "verdict")


def test_a_map_of_stopping_times_marks_what_is_only_a_bound(program, ax):
    sweep = """
replicas: 32
alpha: [0, 20]
sweep: {task: perceptron, learner: perceptron, N: 30, until: eg < 0.2,
        eta: [0.01, 1], flip: [0, 0.01]}
"""
    program("run", program.write("bounds.yaml", sweep), "--quiet")
    with learnsweep.open(program.folder / "bounds.h5") as ds:
        plot.map(ds, "eta", "flip", "alpha_stop", ax=ax)
        fast = learnsweep.stop_times(learnsweep.select(ds, eta=1))
    np.testing.assert_allclose(cells(ax), [[20, found.median.value] for found in fast])
    assert marks(ax) == {"at least": [[0.01, 0], [0.01, 0.01]]}


def test_the_rate_map_finds_its_second_key_and_the_best_rates(results, ax):
    with learnsweep.open(results("formulas")) as ds:
        chosen = learnsweep.select(ds, N=400)
        plot.rate_map(chosen, ax=ax)
        best = [[found.eta, found.keys["kappa"]] for found in learnsweep.best_rates(chosen)]
        with pytest.raises(learnsweep.InputError, match="also differ in"):
            plot.rate_map(ds)
    assert ax.get_ylabel() == "$κ$"
    assert sorted(marks(ax)["best rate"]) == sorted(best)


@pytest.mark.parametrize("width", [2.5, 5.6])
@pytest.mark.parametrize(
    "rates",
    [
        np.linspace(0.00125, 0.0125, 19),
        np.geomspace(1.234e-4, 0.5, 7),
        [0, *np.geomspace(1e-5, 1, 12)],
    ],
)
def test_the_ticks_of_a_map_stand_apart(rates, width):
    ax = Figure((width, 3), layout="constrained").add_subplot()
    plot.rate_map(grid_of(rates, [1, 2]), ax=ax).figure.draw_without_rendering()
    low, high = ax.get_xlim()
    texts = [t for t in ax.get_xticklabels(which="both") if low <= t.get_position()[0] <= high]
    boxes = [text.get_window_extent() for text in texts]
    assert boxes
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def from_findings(analysis, draw):
    return lambda ds, **view: draw(analysis(ds), **view)


LABELLED = {
    "curves": ("bayes", {}, plot.learning_curves, 3),
    "efficiency": ("bayes", {}, plot.efficiency, 3),
    "differences": ("bayes", {}, plot.differences, 3),
    "histogram": ("bayes", {}, plot.histogram, 3),
    "against": ("formulas", {"N": 100}, lambda ds, **view: plot.against(ds, "gamma", **view), 2),
    "overlaps": ("committee", {"K": 2, "N": 30}, plot.overlaps, 4),
    "variance": (
        "formulas",
        {"gamma": 1},
        from_findings(learnsweep.self_averaging, plot.variance_scaling),
        2,
    ),
    "escape": (
        "committee",
        {"K": 2},
        from_findings(learnsweep.escape_scaling, plot.escape_times),
        1,
    ),
}


@pytest.mark.parametrize(("sweep", "keys", "draw", "count"), LABELLED.values(), ids=LABELLED)
def test_labels_name_the_series_and_stay_text(results, ax, sweep, keys, draw, count):
    names = [rf"_from ${index} \to ${index}" for index in range(count)]
    with learnsweep.open(results(sweep)) as ds:
        chosen = learnsweep.select(ds, **keys)
        draw(chosen, ax=ax, labels=names).figure.draw_without_rendering()
        with pytest.raises(learnsweep.InputError, match=f"a list of {count} texts"):
            draw(chosen, ax=new_axes(), labels=[*names, "more"])
    shown = [text.get_text().splitlines()[0] for text in ax.get_legend().get_texts()]
    assert shown[:count] == [name.replace("$", r"\$") for name in names]


def test_bins_follow_a_logarithmic_axis(ax):
    ds = dataset([{"N": 10}], [1], eg=np.reshape([0, 1e-4, 2e-3, 3e-3, 0.05, 1], (1, 6, 1)))
    shares, edges, _ = plot.histogram(ds, ax=ax, bins=4, xscale="log").patches[0].get_data()
    np.testing.assert_allclose(edges, [1e-4, 1e-3, 1e-2, 0.1, 1])
    np.testing.assert_allclose(6 * shares, [1, 2, 1, 1])
    assert "1 outside the bins" in legend_text(ax)
    shares, *_ = plot.histogram(ds, ax=new_axes(), bins=[0, 0.01, 2]).patches[0].get_data()
    np.testing.assert_allclose(6 * shares, [4, 2])
    for bad in (0, 2.5, "many", [1], [2, 1]):
        with pytest.raises(learnsweep.InputError, match="bins must be"):
            plot.histogram(ds, bins=bad)


@pytest.mark.parametrize(("x", "times"), [("step", [10, 20]), ("compute", [300, 600])])
def test_curves_against_steps_and_compute(ax, x, times):
    ds = dataset([{"N": 10, "K": 3}], [1, 2], eg=np.ones((1, 2, 2)), theory_eg=np.ones((1, 2)))
    plot.learning_curves(ds, ax=ax, x=x)
    assert [line.get_xdata().tolist() for line in ax.lines] == [times, times]
    with pytest.raises(learnsweep.InputError, match="alpha, step or compute"):
        plot.learning_curves(ds, x="time")


def test_a_mean_without_an_error_has_no_band(ax):
    plot.learning_curves(dataset([{"N": 10}], range(12), eg=np.ones((1, 1, 12))), ax=ax)
    assert not ax.collections
    assert legend_text(ax) == "simulation"


@pytest.fixture
def theory(program, monkeypatch):
    monkeypatch.setenv("LEARNSWEEP", str(program.path))
    return lambda **keys: learnsweep.theory({"alpha": [0, 1, 2], "sweep": {"N": 100, **keys}})


def test_a_theory_is_drawn_like_results(theory):
    flows = theory(task="linear", learner="sgd", eta="gamma/2", gamma=[1, 2, 3], noise=[0, 0.5])
    last = flows["theory_eg"].sel(alpha=2)
    expected = [last.values[flows["noise"] == noise] for noise in (0, 0.5)]
    np.testing.assert_allclose(cells(plot.map(flows, "gamma", "noise", ax=new_axes())), expected)
    np.testing.assert_allclose(cells(plot.rate_map(flows, ax=new_axes())), expected)
    ax = plot.against(flows, "gamma", "theory_eg", ax=new_axes())
    assert legend_text(ax) == "noise = 0 noise = 0.5"
    np.testing.assert_allclose([line.get_ydata()[0] for line in ax.lines], np.ravel(expected))
    noisy = learnsweep.select(flows, noise=0.5)
    for draw, less in ((plot.learning_curves, 0), (plot.differences, expected[1].min())):
        ends = [line.get_ydata()[-1] for line in draw(noisy, ax=new_axes()).lines]
        np.testing.assert_allclose(ends, expected[1] - less, atol=1e-12)
    with pytest.raises(learnsweep.InputError, match="the theory has no margin"):
        plot.learning_curves(flows, "margin")
    with pytest.raises(learnsweep.InputError, match="a theory has no runs"):
        plot.histogram(flows)


def test_the_theory_of_a_network_is_drawn(theory, ax):
    start = {"Q": [[1, 0], [0, 1]], "R": [[0.5, 0], [0, 0.2]]}
    flow = theory(task="committee", learner="sgd", K=2, start=start)
    ends = [line.get_ydata()[-1] for line in plot.overlaps(flow, ax=ax).lines]
    np.testing.assert_allclose(ends, flow["theory_R"].values[0, -1].ravel())


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ([{}, {"pool": 2.0}], ["no pool", "pool = 2"]),
        (
            [{"rule": f"y*exp(-abs(h)/sqrt(q))*(1 + {c}*tanh(alpha))"} for c in (0.1, 0.9)],
            ["rule = …1 + 0.1…", "rule = …1 + 0.9…"],
        ),
        (
            [{"start": f'{{"Q": [[1, 0], [0, 1]], "R": [[{r}], [0]]}}'} for r in (0.1, 0.2)],
            ["start = …R11: 0.1…", "start = …R11: 0.2…"],
        ),
        (
            [{"file": name, "checksum_of_file": 16 * name[0]} for name in ("a.h5", "b.h5")],
            ["file = a.h5", "file = b.h5"],
        ),
        (
            [{"file": "a.h5", "checksum_of_file": 16 * c} for c in "ab"],
            ["version = 1", "version = 2"],
        ),
    ],
)
def test_labels_are_short_and_say_what_differs(table, expected):
    assert labels([{"N": 10, **keys} for keys in table]) == expected


def test_long_formulas_that_differ_in_several_places_keep_distinct_labels():
    rules = [f"{a}*y*exp(-abs(h)/sqrt(q))*(1 + tanh({b}*alpha))" for a in (1, 2) for b in (1, 2)]
    found = labels([{"rule": rule} for rule in rules])
    assert len(set(found)) == 4
    assert max(map(len, found)) < 40
