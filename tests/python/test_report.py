"""The report and its figures, from files that the program wrote."""

import json
import shutil
from html.parser import HTMLParser

import h5py
import matplotlib.figure
import numpy as np
import pytest

import learnsweep
from learnsweep import plot
from learnsweep.report.cli import main
from learnsweep.report.figures import Figure, Panel, render

from .synthetic import dataset


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def report(path, folder, *options):
    assert main([str(path), "-o", str(folder), *map(str, options)]) == 0
    findings = json.loads((folder / "findings.json").read_text(), parse_constant=pytest.fail)
    assert {file.name for file in folder.glob("*.p??")} >= set(findings["figures"])
    return findings, Page(folder / "index.html")


def kinds(findings):
    return {name.removesuffix(".pdf") for name in findings["figures"] if name.endswith(".pdf")}


def verdict(findings, observable, **keys):
    (found,) = (
        entry
        for entry in findings["self_averaging"]
        if entry["observable"] == observable and keys.items() <= entry["keys"].items()
    )
    return found


def test_a_sweep_over_size_noise_and_rate(results, tmp_path):
    findings, page = report(results("perceptron"), tmp_path)
    assert kinds(findings) == {
        "learning-curves",
        "against-eta",
        "variance",
        "rate-map",
        "efficiency-eg",
    }
    found = verdict(findings, "eg", learner="perceptron", noise=0, eta=0.7)
    assert (found["verdict"], found["alpha"]) == ("self-averaging", 4)
    assert found["interval"][0] < found["exponent"] < found["interval"][1]
    assert verdict(findings, "eg", learner="bayes-scalar", noise=0)["verdict"] == "undecided"
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) == 5
    assert all(source.startswith("data:image/png;base64,") for source in sources)
    assert '<script>alert("sweep")</script>' in page.text
    assert not {"script", "link"} & {tag for tag, _ in page.tags}


def test_the_counter_examples_with_their_audit(program, results, tmp_path):
    path = results("counter-examples")
    audit = tmp_path / "audit.json"
    audit.write_text(program("audit", path.with_suffix(".yaml"), "--json").stdout)
    findings, page = report(path, tmp_path, "--audit", audit)
    assert verdict(findings, "eg", atom="zero")["verdict"] == "self-averaging"
    assert verdict(findings, "eg", atom="teacher")["verdict"] == "not self-averaging"
    assert {split["keys"]["atom"] for split in findings["splits"]} == {"teacher"}
    assert "histograms" in kinds(findings)
    walk = verdict(findings, "q", task="walk", q0=0)
    assert walk["verdict"] == "self-averaging"
    assert walk["audit"]["conditions"]["growth"]["holds"] is False
    assert "converges in probability only" in page.text
    assert "the walk looks self-averaging and is not" in page.text
    exploded = verdict(findings, "q", task="walk", q0=2)
    assert (exploded["verdict"], exploded["counts"]["diverged"]) == ("undecided", 3 * 256)
    assert "768 diverged" in page.text


def test_a_new_report_replaces_the_old_figures_and_no_others(results, tmp_path):
    (tmp_path / "mine.png").touch()
    findings, _ = report(results("committee"), tmp_path)
    assert {"overlaps", "escape"} <= kinds(findings)
    findings, _ = report(results("bayes"), tmp_path)
    assert kinds(findings) == {"learning-curves", "efficiency", "efficiency-eg"}
    assert {file.stem for file in tmp_path.glob("*.png")} == kinds(findings) | {"mine"}


def test_an_unfinished_file_shows_what_is_missing(troubled, tmp_path):
    findings, page = report(troubled, tmp_path)
    assert findings["counts"] == {
        "done": 32,
        "diverged": 0,
        "failed": 2,
        "pending": 32,
        "undefined": 0,
        "stopped": 0,
    }
    (failed,) = (point for point in findings["points"] if point["counts"]["failed"])
    assert "memory" in failed["message"]
    assert failed["message"] in page.text
    assert "32 pending" in page.text
    assert len(findings["provenance"]["runs"]) == 2


def test_a_file_with_nothing_done(results, tmp_path):
    path = shutil.copy(results("committee"), tmp_path)
    with h5py.File(path, "r+") as file:
        file["status"][...] = 0
    findings, _ = report(path, tmp_path)
    assert {entry["verdict"] for entry in findings["self_averaging"]} == {"undecided"}


def test_text_from_the_file_stays_text(results, tmp_path):
    text = r"<b>$\oops{$</b>"
    path = shutil.copy(results("bayes"), tmp_path / "<i>.h5")
    with h5py.File(path, "r+") as file:
        file["learner"][0] = text
    _, page = report(path, tmp_path)
    assert text in page.text
    assert not {"b", "i"} & {tag for tag, _ in page.tags}


def spoil(kind, good, path):
    if kind == "folder":
        path.mkdir()
    elif kind in ("empty", "text", "truncated"):
        whole = good.read_bytes()
        path.write_bytes({"empty": b"", "text": b"seed: 1\n", "truncated": whole[:-100]}[kind])
    elif kind == "foreign":
        with h5py.File(path, "w") as file:
            file["status"] = [1]
    elif kind != "missing":
        with h5py.File(shutil.copy(good, path), "r+") as file:
            if kind == "newer":
                file.attrs["format_version"] = 4
            else:
                del file["status"]


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("missing", "No such file"),
        ("folder", "Is a directory"),
        ("empty", "not a learnsweep results file"),
        ("text", "not a learnsweep results file"),
        ("foreign", "not a learnsweep results file"),
        ("truncated", "is truncated"),
        ("newer", "format version 4"),
        ("gutted", "is damaged"),
    ],
)
def test_a_bad_file_gets_one_line(results, tmp_path, capfd, kind, cause):
    path = tmp_path / "bad.h5"
    spoil(kind, results("perceptron"), path)
    assert main([str(path), "-o", str(tmp_path / "report")]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line
    assert str(path) in line
    assert not (tmp_path / "report").exists()


@pytest.mark.parametrize("text", ["", "[]", '{"points": 3}', '{"points": [{"keys": {}}]}'])
def test_a_bad_audit_gets_one_line(results, tmp_path, capfd, text):
    audit = tmp_path / "audit.json"
    audit.write_text(text)
    assert main([str(results("perceptron")), "-o", str(tmp_path), "--audit", str(audit)]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert "learnsweep audit --json" in line


FIGURES = {
    "curves": ("perceptron", {"N": 100, "noise": 0}, plot.learning_curves),
    "map": ("perceptron", {"N": 100, "learner": "perceptron"}, plot.rate_map),
    "variance": (
        "perceptron",
        {"noise": 0},
        lambda ds, ax: plot.variance_scaling(learnsweep.self_averaging(ds), ax),
    ),
    "histogram": ("counter-examples", {"atom": "teacher"}, plot.histogram),
    "efficiency": ("bayes", {}, plot.efficiency),
    "overlaps": ("committee", {"K": 3}, plot.overlaps),
    "escape": (
        "committee",
        {},
        lambda ds, ax: plot.escape_times(learnsweep.escape_scaling(ds), ax),
    ),
}


@pytest.mark.parametrize(("sweep", "keys", "draw"), FIGURES.values(), ids=FIGURES)
def test_figures_have_labels_and_a_legend_clear_of_the_data(results, sweep, keys, draw):
    figure = matplotlib.figure.Figure((6, 3.5), layout="constrained")
    ax = figure.add_subplot()
    with learnsweep.open(results(sweep)) as ds:
        assert draw(learnsweep.select(ds, **keys), ax=ax) is ax
    figure.draw_without_rendering()
    assert ax.get_xlabel()
    assert ax.get_ylabel()
    legend = ax.get_legend().get_window_extent()
    assert not legend.overlaps(ax.get_window_extent())
    assert all(figure.bbox.contains(*corner) for corner in legend.corners())


def test_a_blow_up_does_not_flatten_the_other_curves():
    q = [[[0.1, 0.5, 0.8]] * 2, [[2, 1e60, np.inf]] * 2]
    ds = dataset([{"N": 9, "q0": 0.1}, {"N": 9, "q0": 2}], [0, 1, 2], [[1, 1], [2, 2]], q=q)
    ax = plot.learning_curves(ds, "q", matplotlib.figure.Figure().add_subplot())
    assert ax.get_ylim()[1] < 1000
    assert "2 diverged" in ax.get_legend().get_texts()[1].get_text()
    assert plot.learning_curves(ds.isel(point=[1]), "q", new_axes()).get_ylim()[1] < 1000


def new_axes():
    return matplotlib.figure.Figure().add_subplot()


def legend_text(ax):
    return " ".join(" ".join(text.get_text() for text in ax.get_legend().get_texts()).split())


def test_runs_without_a_value_are_shown(results, tmp_path):
    findings, page = report(results("separable"), tmp_path)
    with learnsweep.open(results("separable")) as ds:
        online, offline = ds["eg"].values
        curves, histogram = (f(ds, ax=new_axes()) for f in (plot.learning_curves, plot.histogram))
    valued = np.isfinite(offline).sum(axis=0)
    both = np.isfinite(offline[:, -1])
    (found,) = (entry for entry in findings["efficiency"] if entry["reference"] == "batch-ml")
    assert found["n"] == valued[-1] < 32
    assert found["ratio"]["value"] == pytest.approx(
        offline[both, -1].sum() / online[both, -1].sum()
    )
    for text in (page.text, legend_text(histogram)):
        assert f"{64 - valued[-1]} without a value" in text
    assert f"only {valued[valued > 0].min()} to {valued[-1]} of 64 runs" in legend_text(curves)


def test_a_runaway_that_has_not_overflowed_leaves_the_rest_readable(results):
    with learnsweep.open(results("unstable")) as ds:
        rates = learnsweep.select(ds, task="linear", learner="sgd")
        noisy = learnsweep.select(rates, noise=0.5)
        curves = plot.learning_curves(learnsweep.select(noisy, N=100), ax=new_axes())
        cells = plot.rate_map(learnsweep.select(rates, N=100), ax=new_axes())
        variance = plot.variance_scaling(learnsweep.self_averaging(noisy), new_axes())
    assert curves.get_ylim()[1] < 1000
    assert variance.get_ylim()[1] < 1
    assert cells.collections[0].norm.vmax < 1
    for ax in (curves, cells, variance):
        assert "ran away" in legend_text(ax)


def test_extreme_cells_do_not_take_all_the_colours():
    table = [{"task": "linear", "N": 9, "noise": s, "eta": e} for s in (0, 1) for e in (1, 2, 3)]
    eg = np.reshape([1e-31, 0, 0.01, 0.1, 1, 1e5], (6, 1, 1))
    norm = plot.rate_map(dataset(table, [1], eg=eg), ax=new_axes()).collections[0].norm
    assert (norm.vmin, norm.vmax) == pytest.approx((1e-4, 100))


def test_a_long_legend_does_not_flatten_the_panels(tmp_path):
    names = ("flip", "signal", "weight_decay", "prior_variance", "eta_decay", "eta_time")
    table = [{"N": 9} | dict.fromkeys(names, 0.125 * index) for index in range(7)]
    ds = dataset(table, [1, 2], eg=np.ones((7, 2, 2)))
    drawn = []

    def draw(ax):
        drawn.append(ax)
        return plot.learning_curves(ds, ax=ax)

    render(Figure("curves", "curves", "", [Panel("title", draw)] * 3), tmp_path)
    drawn.append(plot.learning_curves(ds))
    for ax in drawn:
        ax.figure.draw_without_rendering()
        box, legend = ax.get_window_extent(), ax.get_legend().get_window_extent()
        assert min(box.width, box.height) > 2 * ax.figure.dpi
        assert not legend.overlaps(ax.xaxis.get_tightbbox())
        assert all(ax.figure.bbox.contains(*corner) for corner in legend.corners())


def test_formulas_own_keys_and_measures_are_reported(results, tmp_path):
    findings, page = report(results("formulas"), tmp_path)
    assert "measure-margin.png" in findings["figures"]
    assert "y*(y*h < kappa)" in page.text
    assert "margin = mean(y*h) - 1" in page.text
    # r0 follows N, and eta follows gamma, so neither parts the families.
    scaled = [f for f in findings["self_averaging"] if f["observable"] == "margin"]
    assert [len(f["sizes"]) for f in scaled] == [3] * 6
    assert len(findings["best_rates"]) == 6
    for outcome in findings["measures"]:
        if outcome["keys"]["N"] == 1600:
            assert abs(outcome["mean"] - outcome["theory"]) < 4.5 * outcome["sem"] + 2 / 1600
    chosen = learnsweep.select(
        learnsweep.open(results("formulas")), rule="Y * (y*h<kappa)", kappa=0.5
    )
    assert chosen.sizes["point"] == 9
