"""Whole studies, from a dict to a report that answers their question."""

import html
import json
import re
import shutil
import subprocess
import sys

import pytest
from sklearn.datasets import load_breast_cancer
from system.conftest import ROOT
from system.installing import call

import learnsweep
from learnsweep.report import write_report

pytest_plugins = ["python.driving"]

PHASE_RETRIEVAL = {
    "replicas": 64,
    "precision": 0.02,
    "alpha": {"from": 0, "to": 200, "points": 41},
    "sweep": {
        "task": "formula",
        "target": "b^2",
        "learner": "network",
        "K": 1,
        "activation": "u^2",
        "constraint": "spherical",
        "N": {"from": 100, "to": 100000, "points": 4, "spacing": "log"},
        "start": "exact",
        "r0": "1/sqrt(N)",
        "eta": 0.05,
        "batch": [1, "sqrt(N)"],
        "until": "cosine > 0.5",
    },
}

SCRIPT = """
import sys

import learnsweep
from learnsweep.report import write_report

assert learnsweep.__file__.startswith(sys.prefix)
ds = learnsweep.run({sweep!r})
assert learnsweep.status(ds)["complete"]
write_report(ds.encoding["source"], "report")
"""


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """The commands of a new virtual environment that has only the package and what it requires."""
    folder = tmp_path_factory.mktemp("fresh")
    leftovers = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT / "tools/python", folder / "source", ignore=leftovers)
    call(sys.executable, "-m", "venv", folder / "venv")
    call(folder / "venv/bin/pip", "install", source)
    shutil.rmtree(source)
    return folder / "venv/bin"


def read(report):
    """The findings of a report, and the text of its page."""
    page = re.sub(r"<[^>]*>", "", (report / "index.html").read_text(encoding="utf-8"))
    return json.loads((report / "findings.json").read_bytes()), html.unescape(page)


@pytest.fixture
def study(tools, shell):
    """Runs a sweep in the new environment and outside the checkout, and reads its report."""

    def run(sweep):
        script = SCRIPT.format(sweep=sweep)
        subprocess.run(
            [tools / "python", "-I", "-W", "error::UserWarning", "-c", script], check=True
        )
        return read(shell.folder / "report")

    return run


def assert_the_search_takes_ln_n(findings, precision):
    # A small overlap grows at the rate 4η − 24η², and starts from N^(−1/2).
    eta = PHASE_RETRIEVAL["sweep"]["eta"]
    slope = 1 / (2 * (4 * eta - 24 * eta**2))
    assert findings["stop_scaling"]
    for scaling in findings["stop_scaling"]:
        low, high = scaling["logarithmic"]["growth"]["interval"]
        assert low < slope < high
    for found in findings["stop_times"]:
        assert found["censored"] == 0
        assert found["mean"]["error"] <= precision * found["mean"]["value"]


@pytest.mark.slow
def test_a_new_rule_with_its_theory(study):
    grid = {
        "task": "perceptron",
        "learner": "formula",
        "rule": "y * (y*h < kappa)",
        "kappa": [0, 0.5, 1],
        "schedule": "1 / sqrt(1 + alpha)",
        "N": ["10^3", "10^5"],
    }
    times = {"from": 0, "to": 50, "step": 1}
    findings, page = study({"replicas": 256, "alpha": times, "sweep": grid})
    large = [point for point in findings["points"] if point["keys"]["N"] == 10**5]
    for point in large:
        assert point["mean"] == pytest.approx(point["theory"], abs=3 * point["sem"])
    (ranking,) = findings["rankings"]
    predicted = [point["point"] for point in sorted(large, key=lambda point: point["theory"])]
    assert [rank["point"] for rank in ranking["ranks"]] == predicted
    assert re.search(r"the lowest error rate at α = 50 is 0\.029.*?, with (kappa|κ) = 0\. ", page)
    assert "within its errors, at 3 of 3 testable points" in page


@pytest.mark.slow
def test_how_long_phase_retrieval_takes(study):
    findings, page = study(PHASE_RETRIEVAL)
    assert_the_search_takes_ln_n(findings, 0.02)
    assert [scaling["verdict"] for scaling in findings["stop_scaling"]] == ["logarithmic"] * 2
    assert page.count("until cosine > 0.5 goes as ln N") == 2


def test_how_long_phase_retrieval_takes_at_small_sizes(shell):
    small = {"N": [100, 500, 2500], "batch": 1, "precision": 0.03}
    with learnsweep.run(PHASE_RETRIEVAL, "small.h5", set=small) as ds:
        assert ds["replicas"].max() > 64
    findings, page = read(write_report("small.h5", shell.folder / "report").parent)
    assert_the_search_takes_ln_n(findings, 0.03)
    assert "until cosine > 0.5" in page


@pytest.mark.slow
def test_on_line_against_off_line_learning_on_a_table(study, tools):
    # Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street, CC BY 4.0.
    load_breast_cancer(as_frame=True).frame.to_csv("tumours.csv", index=False)
    call(tools / "learnsweep-data", "tumours.csv", "--label", "target", "-o", "tumours.h5")
    learners = ["bayes", "bayes-diagonal", "batch-bayes"]
    grid = {"task": "data", "file": "tumours.h5", "learner": learners, "prior_variance": 10}
    findings, page = study({"replicas": 100, "alpha": [1, 2, 5, 10], "sweep": grid})
    (ranking,) = findings["rankings"]
    ranks = {rank["keys"]["learner"]: rank for rank in ranking["ranks"]}
    assert all(0.01 < ranks[name]["mean"]["value"] < 0.04 for name in learners)
    # Opper's claim: one pass with the full covariance is as good as the whole posterior.
    assert not ranks["bayes"]["is_worse"]
    assert not ranks["batch-bayes"]["is_worse"]
    assert ranking["ranks"][-1] is ranks["bayes-diagonal"]
    assert "the lowest error rate at α = 10" in page.lower()
