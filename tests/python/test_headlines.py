"""The report's headlines go by one observable, name it, and test the theory at every time."""

import html
import json
import re

import numpy as np

import learnsweep
from learnsweep.report import write_report
from learnsweep.report.findings import analyse
from learnsweep.report.headlines import headlines

from .synthetic import dataset

NETWORK = """
replicas: 32
alpha: [0, 10, 30]
measure: {err: mean(f*y < 0)}
sweep: {task: formula, target: sign(b), learner: network, K: 2, N: 30, eta: [0.01, 0.1, 1]}
"""


def report_on(program, name, sweep, **options):
    if not (path := program.folder / f"{name}.h5").exists():
        program("run", program.write(f"{name}.yaml", sweep), "--quiet")
    page = write_report(path, program.folder / name, workers=1, quiet=True, **options)
    lines = re.search(r'class="headlines">(.*?)</ul>', page.read_text(), re.DOTALL)[1]
    return html.unescape(lines), json.loads(page.with_name("findings.json").read_text())


def test_one_observable_governs_the_findings(program):
    words = {None: "error rate", "err": "mean of err"}
    for observable, named in words.items():
        lines, findings = report_on(program, "governed", NETWORK, observable=observable)
        assert f"lowest {named} at α = 30" in lines
        for kind in ("points", "rankings", "best_rates"):
            assert {found["observable"] for found in findings[kind]} == {observable or "eg_sign"}
        lowest = min(findings["points"], key=lambda point: point["mean"])
        assert findings["rankings"][0]["ranks"][0]["point"] == lowest["point"]
        assert findings["best_rates"][0]["eta"] == lowest["keys"]["eta"]


def test_an_early_departure_from_the_theory_is_named(results):
    with learnsweep.open(results("perceptron")) as whole:
        ds = learnsweep.select(whole, N=3000).load()

    def headline(ds):
        lines = headlines(analyse(learnsweep.points(ds), None), [], [])
        return next(line for line in lines if "theory" in line)

    assert "the error rate agrees with the theory at every time" in headline(ds)
    assert "at 1 of 1 testable" in headline(ds)
    ds["theory_eg"].loc[{"alpha": 2}] /= 1.44
    assert "at 0 of 1 testable" in headline(ds)
    assert "beyond the errors is 44%, at α = 2" in headline(ds)


def test_a_learner_that_cannot_be_placed_is_named_and_not_crowned():
    rng = np.random.default_rng(0)
    sure = 0.5 + 0.01 * rng.standard_normal(64)
    rivals = {
        "A few runs carry": np.exp(4 * rng.standard_normal(64) - 10),
        "some have no value": np.where(np.arange(64) == 0, np.nan, sure / 2),
    }
    table = [{"task": "linear", "learner": name, "N": 10} for name in ("sure", "rival")]
    for reason, errors in rivals.items():
        ds = dataset(table, [1], eg=np.array([sure, errors])[..., None])
        lines = headlines(analyse(learnsweep.points(ds), None), [], [])
        (line,) = (line for line in lines if "squared error" in line)
        assert "lowest" not in line
        assert "With rival it cannot be ranked" in line
        assert reason in line


def test_learners_are_sorted_by_whether_they_reach_the_bound():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(64)
    noise -= noise.mean()
    errors = {"good": 1 + 0.1 * noise, "poor": 2 + 0.1 * noise, "early": 0.5 + 0.1 * noise}
    errors["unsure"] = 1 + 2 * noise.clip(-0.45, 0.45) - 2 * noise.clip(-0.45, 0.45).mean()
    errors["unsure"] += 0.1
    table = [{"task": "linear", "learner": name, "N": 10} for name in errors]
    values = 0.01 * np.array(list(errors.values()))[..., None]
    ds = dataset(table, [100], eg=values, fisher_error=values, theory_fisher_error=[[0.01]] * 4)
    lines = headlines(analyse(learnsweep.points(ds), None), [], [])
    (line,) = (line for line in lines if "Cramér–Rao" in line)
    assert "is reached, within the errors, by good (1.000 ± " in line
    assert "is not reached by poor (0.500" in line
    assert "at early times, by early (2.0" in line
    assert "needed to judge unsure" in line


def test_a_ranking_gives_the_theory_in_its_order():
    noise = 0.001 * np.random.default_rng(0).standard_normal((64, 1))
    table = [{"task": "linear", "learner": name, "N": 10} for name in ("worse", "better")]
    ds = dataset(table, [1], eg=[0.3 + noise, 0.1 + noise], theory_eg=[[0.31], [0.11]])
    lines = headlines(analyse(learnsweep.points(ds), None), [], [])
    (line,) = (line for line in lines if "lowest" in line)
    assert "with better." in line
    assert line.endswith("In that order, the theory gives 0.11, 0.31.")
