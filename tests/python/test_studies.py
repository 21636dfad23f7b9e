"""Three whole studies, from a dict to a report, in a fresh environment outside the checkout."""

import html
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from system.conftest import ROOT
from system.installing import call

pytest_plugins = ["python.driving"]
pytestmark = pytest.mark.slow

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


@pytest.fixture
def study(tools, shell):
    """Runs a sweep, and returns the findings and the text of its report."""

    def run(sweep):
        script = SCRIPT.format(sweep=sweep)
        subprocess.run(
            [tools / "python", "-I", "-W", "error::UserWarning", "-c", script], check=True
        )
        report = shell.folder / "report"
        page = re.sub(r"<[^>]*>", "", (report / "index.html").read_text(encoding="utf-8"))
        return json.loads((report / "findings.json").read_bytes()), html.unescape(page)

    return run


def test_a_new_rule_with_its_theory(study):
    grid = {
        "task": "perceptron",
        "learner": "formula",
        "rule": "y * (y*h < kappa)",
        "kappa": [0, 0.5, 1],
        "schedule": "1 / sqrt(1 + alpha)",
        "N": ["10^3", "10^5"],
    }
    findings, page = study(
        {"replicas": 256, "alpha": {"from": 0, "to": 50, "step": 1}, "sweep": grid}
    )
    assert findings


def test_how_long_phase_retrieval_takes(study):
    grid = {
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
    }
    times = {"from": 0, "to": 200, "points": 41}
    findings, page = study({"replicas": 64, "precision": 0.02, "alpha": times, "sweep": grid})
    assert findings


def test_on_line_against_off_line_learning_on_a_table(study, tools):
    # Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street, CC BY 4.0.
    load_breast_cancer(as_frame=True).frame.to_csv("tumours.csv", index=False)
    call(tools / "learnsweep-data", "tumours.csv", "--label", "target", "-o", "tumours.h5")
    learners = ["bayes", "bayes-diagonal", "batch-bayes"]
    grid = {"task": "data", "file": "tumours.h5", "learner": learners, "prior_variance": 10}
    findings, page = study({"replicas": 100, "alpha": [1, 2, 5, 10], "sweep": grid})
    assert findings
