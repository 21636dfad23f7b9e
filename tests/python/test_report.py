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
    assert kinds(findings) == {"learning-curves", "variance", "rate-map", "efficiency-eg"}
    found = verdict(findings, "eg", learner="perceptron", noise=0, eta=0.7)
    assert (found["verdict"], found["alpha"]) == ("self-averaging", 4)
    assert found["interval"][0] < found["exponent"] < found["interval"][1]
    assert verdict(findings, "eg", learner="bayes-scalar", noise=0)["verdict"] == "undecided"
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) == 4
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
    assert findings["counts"] == {"done": 32, "diverged": 0, "failed": 2, "pending": 32}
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
                file.attrs["format_version"] = 2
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
        ("newer", "format version 2"),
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
